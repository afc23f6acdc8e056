import sqlite3
import subprocess
import sys
from contextlib import closing
from types import ModuleType

import pytest

from ctxproxy.sqlite.file import SqliteFile
from ctxproxy.sqlite.migrations import migrations_in
from ctxproxy.store import Store
from ctxproxy.store.database import Database
from ctxproxy.workspace.storage.database import Database as FilesDatabase


@pytest.mark.parametrize("kind", [Database, FilesDatabase])
def test_the_version_is_the_number_of_the_last_migration(tmp_path, kind):
    numbers = [int(file.name[:3]) for file in migrations_in(kind.schema)]
    assert numbers == list(range(1, kind(tmp_path / "a.db").value("PRAGMA user_version") + 1))


def test_a_migration_that_fails_takes_those_before_it_back(tmp_path):
    database = SqliteFile(tmp_path / "a.db")
    database.schema = ModuleType("schema")
    database.schema.__path__ = [str(tmp_path)]
    (tmp_path / "001_a.sql").write_text("-- One; two.\nCREATE TABLE a (b); INSERT INTO a VALUES (';');\n-- End.")
    (tmp_path / "002_b.sql").write_text("INSERT INTO missing VALUES (1);")
    with pytest.raises(sqlite3.OperationalError, match="missing"):
        database.run("SELECT 1")
    with closing(sqlite3.connect(database.path)) as plain:
        assert plain.execute("SELECT * FROM sqlite_master").fetchall() == []
    (tmp_path / "002_b.sql").write_text("INSERT INTO a VALUES (1)")
    assert database.column("SELECT b FROM a") == [";", 1]


@pytest.mark.slow
def test_many_processes_can_open_a_new_store_at_once(tmp_path):
    code = (
        "import sys, pathlib; from ctxproxy.store import Store; Store(pathlib.Path(sys.argv[1])).sessions.recent(None)"
    )
    processes = [subprocess.Popen([sys.executable, "-c", code, tmp_path]) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert Store(tmp_path).database.value("PRAGMA journal_mode") == "wal"
