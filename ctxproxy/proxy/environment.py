"""The variables that send an agent through the proxy."""

from collections.abc import Mapping
from pathlib import Path

from ctxproxy.actions.network import CA_BUNDLE_VARIABLES, OUTER, Network, bypasses, certificates_in, is_loopback
from ctxproxy.proxy import certificates

BASE_URL_PREFIX = "ctxproxy-"
_LOCAL = ("localhost", "127.0.0.1", "::1")


def agent_variables(
    home: Path, network: Network, port: int, token: str | None, environ: Mapping[str, str]
) -> dict[str, str]:
    url = f"http://ctxproxy:{token}@127.0.0.1:{port}" if token else f"http://127.0.0.1:{port}"
    proxies = {"HTTPS_PROXY": url, "HTTP_PROXY": url, "NO_PROXY": _no_proxy(network)}
    ours = certificates.authority_file(home)
    everything = certificates.bundle(home, network.trusted_certificates() + certificates_in([ours]))
    extra = certificates.bundle(home, certificates_in([environ.get("NODE_EXTRA_CA_CERTS"), ours]))
    return {
        **proxies,
        **{name.lower(): value for name, value in proxies.items()},
        # A `run` inside this one goes straight out, so that each call is recorded once.
        **{OUTER + name: network.outer(name) for name in proxies},
        **dict.fromkeys(CA_BUNDLE_VARIABLES, str(everything)),
        "NODE_EXTRA_CA_CERTS": str(extra),
        # Node's own fetch ignores the proxy variables without it.
        "NODE_USE_ENV_PROXY": "1",
    }


def base_url(port: int, token: str | None) -> str:
    return f"http://127.0.0.1:{port}/{BASE_URL_PREFIX}{token or ''}"


def _no_proxy(network: Network) -> str:
    """Local servers are reached directly, as without ctxproxy, unless one of them is a model."""
    recorded = [(host, int(port or 443)) for host, port in map(_split, (*network.hosts, *network.routes))]
    has_local_model = any(is_loopback(host) for host, _ in recorded)
    recorded += [(alias, port) for host, port in recorded if is_loopback(host) for alias in _LOCAL]
    entries = [entry.strip() for entry in network.outer("NO_PROXY").split(",") if entry.strip()]
    # The proxy honours the entries left out here, for its own connections.
    kept = [
        entry
        for entry in entries
        if not any(bypasses(entry, *each) for each in [*recorded, *_WELL_KNOWN])
        and not network.records(entry.lstrip("*."), 443)
    ]
    return ",".join(dict.fromkeys([*kept, *([] if has_local_model else _LOCAL)]))


_WELL_KNOWN = [
    (host, 443)
    for host in (
        "api.anthropic.com",
        "api.openai.com",
        "generativelanguage.googleapis.com",
        "x.openai.azure.com",
        "bedrock-runtime.us-east-1.amazonaws.com",
    )
]


def _split(name: str) -> tuple[str, str]:
    host, _, port = name.rpartition(":")
    return (host, port) if host and port.isdecimal() and not host.endswith(":") else (name, "")
