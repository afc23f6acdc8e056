"""Rewriting the calls in what real providers answered, and in what real agents were sent."""

import random
from dataclasses import replace

from tests.dialects.recordings import everything
from tests.dialects.rewriting.kit import in_pieces, mapped


def disguise(text):
    """Changes nearly every string, needs escapes, and shows if it is applied twice or to a part of a string."""
    return f'<"{text}\\é>' if len(text) > 12 or " " in text or "/" in text else text


def rewritten(exchange, rewrite, rng, content=None):
    rewriter = exchange.dialect.call_rewriter(exchange.endpoint, exchange.request or {}, rewrite)
    if exchange.endpoint.framing == "websocket":
        return b"\n".join(sent for line in exchange.content.splitlines() for sent in rewriter.message(line))
    pieces = in_pieces(exchange.content if content is None else content, rng)
    return b"".join(map(rewriter.feed, pieces)) + rewriter.close()


def answered(dialect):
    return [exchange for exchange in everything(dialect.name) if exchange.status == 200]


def calls(blocks):
    return [(block.call_id, block.name, block.arguments) for block in blocks if block.kind == "call"]


def others(blocks):
    return [block.part.value for block in blocks if block.kind != "call"]


def test_no_byte_changes_if_no_string_does(dialect):
    rng = random.Random(0)
    for exchange in answered(dialect):
        assert rewritten(exchange, str, rng) == exchange.content, exchange.label
        if exchange.endpoint.framing != "websocket":
            head = exchange.content[: rng.randint(0, len(exchange.content))]
            assert rewritten(exchange, str, rng, head) == head, exchange.label


def test_the_calls_change_and_nothing_else(dialect):
    rng, changed = random.Random(1), 0
    for exchange in answered(dialect):
        content = rewritten(exchange, disguise, rng)
        before, after = exchange.answer_blocks(), exchange.answer_blocks(content)
        expected = [(call_id, name, mapped(arguments, disguise)) for call_id, name, arguments in calls(before)]
        assert calls(after) == expected, exchange.label
        assert others(after) == others(before), exchange.label
        assert replace(exchange.fold(content), body=None) == replace(exchange.fold(), body=None)
        if not expected and not exchange.fold().error:
            assert content == exchange.content, exchange.label
        changed += expected != calls(before)
    assert changed > 5
