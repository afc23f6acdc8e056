"""Content-addressed storage gives back what it was given, and its cost follows what is new."""

import json
import random
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxproxy.errors import CtxproxyError
from ctxproxy.store import Store
from ctxproxy.store.contents import Digests
from tests.workspace.kit import seeds

TEXT = st.text(st.characters(), max_size=6) | st.sampled_from(
    ["\0s", "\0l", "\0o", "\ud83d", "long " * 60, "\n" * 300, " a" * 150]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**80), 2**80) | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXT, inner, max_size=4),
    max_leaves=20,
)


@pytest.fixture(scope="module")
def shared_store(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("state"))


def put(store, value):
    with store.transaction():
        return store.contents.put(value)


@settings(max_examples=300)
@given(VALUES)
@pytest.mark.slow
def test_any_json_comes_back_equal_and_in_order(shared_store, value):
    assert json.dumps(shared_store.contents.get(put(shared_store, value))) == json.dumps(value)


@pytest.mark.parametrize("seed", seeds(3))
def test_cost_follows_what_is_new(tmp_path, seed):
    """The cache marker moves and old messages change shape, as with Claude Code, and now and then the list is cut."""
    rng, store = random.Random(seed), Store(tmp_path)
    system, texts, unique, on_the_wire = rng.randbytes(10_000).hex(), [], 20_000, 0
    for _ in range(120):
        if rng.random() < 0.05:
            del texts[-rng.randint(1, 5) :]
        texts.append(rng.randbytes(rng.randint(200, 3000)).hex())
        unique += len(texts[-1])
        last = [{"type": "text", "text": texts[-1], "cache_control": {"type": "ephemeral"}}]
        messages = [*({"role": "user", "content": text} for text in texts[:-1]), {"role": "user", "content": last}]
        body = {"system": [{"text": f"hash {rng.random()}"}, {"text": system}], "messages": messages}
        on_the_wire += len(json.dumps(body))
        assert store.contents.get(put(store, body)) == body
    assert store.database.value("SELECT sum(length(data)) FROM contents") < unique < on_the_wire / 10


def test_a_sweep_keeps_what_is_reached_and_nothing_else(tmp_path):
    store = Store(tmp_path)
    shared = [{"text": "shared " * 100}]
    kept, gone = ({"messages": [*shared, {"text": f"{word} " * 100}]} for word in ("kept", "gone"))
    kept_id = put(store, kept)
    rows = store.database.value("SELECT count(*) FROM contents")
    gone_id = put(store, gone)
    with store.transaction():
        store.contents.sweep([kept_id])
    assert store.database.value("SELECT count(*) FROM contents") == rows
    assert store.contents.get(kept_id) == kept
    with pytest.raises(CtxproxyError, match="damaged"):
        store.contents.get(gone_id)


def test_a_gap_in_a_list_is_never_read_as_a_shorter_list(tmp_path):
    store = Store(tmp_path)
    body = put(store, {"messages": [{"n": 1}, {"n": 2}, {"n": 3}]})
    store.database.run("DELETE FROM contents WHERE id = 2")
    with pytest.raises(CtxproxyError, match="damaged"):
        store.contents.get(body)


def test_a_long_list_goes_in_between_the_writes_of_others_and_is_stored_once(tmp_path, monkeypatch):
    store, other, plain = Store(tmp_path), Store(tmp_path), Store(tmp_path / "plain")
    other.database.patience, written = 0, []
    monkeypatch.setattr(time, "sleep", lambda _: written.append(put(other, "written meanwhile")))
    body, digests = {"messages": [{"n": number} for number in range(300)]}, Digests()
    put(store, {"messages": body["messages"][:77]})
    store.contents.put_ahead(body["messages"], digests)
    assert len(written) > 3
    with store.transaction():
        assert store.contents.get(store.contents.put(body, digests)) == body
    for value in ({"messages": body["messages"][:77]}, "written meanwhile", body):
        put(plain, value)
    assert len({each.database.value("SELECT count(*) FROM contents") for each in (store, plain)}) == 1


def test_a_list_longer_than_any_conversation_is_one_row(tmp_path):
    store, body = Store(tmp_path), {"messages": [{}] * 100_001}
    store.contents.put_ahead(body["messages"], Digests())
    assert store.contents.get(put(store, body)) == body
    assert store.database.value("SELECT count(*) FROM contents") == 1
