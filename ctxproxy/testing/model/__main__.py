"""Runs the model by itself, for benchmarks. Prints its URL once it listens."""

import argparse
import signal
from contextlib import suppress

from ctxproxy.testing.model import ScriptedModel


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ctxproxy.testing.model", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--delay", type=float, default=0.0, help="seconds before the first byte")
    parser.add_argument("--lenient", action="store_true", help="stream a fixed answer without parsing the request")
    parser.add_argument("--cert", help="certificate file, to serve TLS")
    parser.add_argument("--key", help="its key file")
    options = parser.parse_args()
    if bool(options.cert) != bool(options.key):
        parser.error("--cert and --key go together")
    tls = (options.cert, options.key) if options.cert else None
    model = ScriptedModel(options.delay, tls=tls, port=options.port, lenient=options.lenient)
    with model, suppress(KeyboardInterrupt):
        print(model.url, flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
