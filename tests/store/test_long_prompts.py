"""A long prompt is stored once, though both its request and its node hold it."""

import random
import sqlite3
from contextlib import closing

from ctxproxy.history.model import Node
from ctxproxy.store import Store
from tests.store.released.test_released import RELEASES

PROMPT = random.Random(0).randbytes(20_000).hex()


def test_it_shares_the_row_of_its_request_and_goes_with_its_node(tmp_path):
    store = Store(tmp_path)
    with store.transaction():
        store.contents.put({"messages": [{"content": f" {PROMPT}\n"}]})
    node = store.nodes.add(Node("a2a", "main", None, "/w", 0, text=PROMPT, conversation="c"))
    assert store.database.value("SELECT count(*) FROM contents WHERE length(data) > 1000") == 1
    assert store.database.value("SELECT text FROM nodes") == PROMPT[:100] + "…"
    store.pruning.sweep()
    assert Store(tmp_path).nodes.get("a2a") == store.nodes.latest_of("c") == node
    assert node.text == PROMPT

    for text in ("\ud83d\0 " * 500, None, "x" * 100 + "…"):
        store.nodes.update(node, text=text)
        store.pruning.sweep()
        assert Store(tmp_path).nodes.get("a2a").text == text
    assert store.database.value("SELECT count(*) FROM contents") == 0


def test_those_of_the_first_release_are_moved(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.db")) as old, old:
        old.executescript((RELEASES[0] / "store.sql").read_text())
        first, second = (row[0] for row in old.execute("SELECT id FROM nodes LIMIT 2").fetchall())
        stored = [(PROMPT, first), (f"\ud83d{PROMPT}".encode(errors="surrogatepass"), second)]
        old.executemany("UPDATE nodes SET text = ? WHERE id = ?", stored)
    store = Store(tmp_path)
    assert [store.nodes.get(each).text for each in (first, second)] == [PROMPT, f"\ud83d{PROMPT}"]
    assert store.database.value("SELECT max(length(text)) FROM nodes") < 1000
