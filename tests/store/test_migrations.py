import subprocess
import sys

from ctxproxy.store import Store
from ctxproxy.store.database import VERSION
from ctxproxy.store.migrations import migrations


def test_the_version_counts_the_migrations(tmp_path):
    from sqlite_utils import Database

    assert len(migrations.pending(Database(memory=True))) == VERSION
    assert Store(tmp_path).database.value("PRAGMA user_version") == VERSION


def test_many_processes_can_open_a_new_store_at_once(tmp_path):
    code = (
        "import sys, pathlib; from ctxproxy.store import Store; Store(pathlib.Path(sys.argv[1])).sessions.recent(None)"
    )
    processes = [subprocess.Popen([sys.executable, "-c", code, tmp_path]) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert Store(tmp_path).database.value("PRAGMA journal_mode") == "wal"
