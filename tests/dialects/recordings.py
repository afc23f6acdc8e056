"""The recorded exchanges, each with the dialect that its URL selects."""

from functools import cache
from urllib.parse import urlsplit

from ctxproxy.dialects import recognise
from ctxproxy.jsonio import dumps, encode
from tests.support.shared import recorded, shared_path


class Exchange:
    def __init__(self, line, label):
        url = urlsplit(line["url"])
        self.line, self.label = line, label
        self.request, self.status = line["request"], line["status"]
        self.dialect, self.endpoint = recognise(line["method"], f"{url.path}?{url.query}")
        response = line["response"]
        if line["method"] == "WS":
            self.status, self.content = 200, b"\n".join(map(dumps, response))
        else:
            self.content = encode(response) if isinstance(response, str) else dumps(response)

    def fold(self, content=None):
        return self.dialect.fold(self.endpoint, self.status, self.content if content is None else content)

    def answer_blocks(self, content=None):
        return self.dialect.blocks(self.dialect.answer_items(self.fold(content).body))


@cache
def corpus(name):
    return [Exchange(line, line["source"]) for line in recorded(f"corpus/{name}")]


@cache
def recording(name):
    return [Exchange(line, f"{name}:{number}") for number, line in enumerate(recorded(f"traffic/{name}"), 1)]


def traffic(dialect_name):
    names = sorted(path.name.removesuffix(".jsonl.gz") for path in shared_path("traffic").glob("*.jsonl.gz"))
    return [exchange for name in names for exchange in recording(name) if exchange.dialect.name == dialect_name]


def everything(dialect_name):
    return corpus(dialect_name) + traffic(dialect_name)
