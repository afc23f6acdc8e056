"""Settings, and where state lives. Flags win over `CTXPROXY_*` variables, which win over `config.toml`."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ctxproxy.config import paths, values
from ctxproxy.config.values import BYTES, COUNTS, Amount, Refused
from ctxproxy.errors import CtxproxyError

_PREFIX = "CTXPROXY_"
_OWN_VARIABLES = ("HOME", "RUN", "BASE_URL", "WORKSPACE", "VENV")
"""ctxproxy or its scripts set or read these, and those that start with OUTER_. They are no settings."""
_LARGEST_STORED_FILE = 900_000_000
"""SQLite holds no value of more than 1 GB."""


@dataclass(frozen=True)
class Settings:
    """A limit that the person turned off is NO_LIMIT here."""

    home: Path
    route: tuple[str, ...] = ()
    host: tuple[str, ...] = ()
    chat_commands: bool = True

    bloat_tokens: int = 10_000
    window_alert_share: float = 0.8
    guard: int = 0
    trim: bool = False
    cache_seconds: float | None = None
    models: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    max_file_bytes: int = 20_000_000
    max_files: int = 200_000
    max_total_bytes: int = 2_000_000_000
    max_ignored_file_bytes: int = 5_000_000
    max_ignored_bytes: int = 50_000_000
    snapshot_wait_seconds: float = math.inf
    keep_git: bool = False

    keep_days: float = 30.0
    keep_turns: int = 60
    max_store_bytes: int = 5_000_000_000

    fork_copy: tuple[str, ...] = ()
    fork_skip: tuple[str, ...] = ()
    fork_setup: str = ""

    terminal_notify: bool = True
    notify: tuple[str, ...] = field(default=(), repr=False)
    telegram_token: str = field(default="", repr=False)
    telegram_chat: str = ""
    telegram_api: str = "https://api.telegram.org"


_SIZE = 'a number of bytes, such as 20000000 or "20MB", or 0 for'
_TOKENS = 'a number of tokens, such as 20000 or "20k", or 0 for off'
_DAYS = {"d": 1, "day": 1, "days": 1, "w": 7, "week": 7, "weeks": 7, "h": 1 / 24, "hours": 1 / 24}
_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "seconds": 1, "m": 60, "min": 60}

READERS: dict[str, Callable[[object], Any]] = {
    "route": values.strings,
    "host": values.strings,
    "chat_commands": values.switch,
    "bloat_tokens": Amount(_TOKENS, COUNTS, on=Settings.bloat_tokens),
    "window_alert_share": Amount(
        'a number from 0 to 1, such as 0.8 or "80%"',
        {"%": 0.01},
        off=0,
        on=Settings.window_alert_share,
        most=1,
        whole=False,
    ),
    # What takes a guarded output's place is itself nearly 100 tokens long.
    "guard": Amount(_TOKENS, COUNTS, off=0, on=10_000, least=100),
    "trim": values.switch,
    "cache_seconds": Amount("a number of seconds", _SECONDS | {"h": 3600}, off=None, whole=False),
    "models": values.models,
    "include": paths.patterns,
    "exclude": paths.patterns,
    "max_file_bytes": Amount(f"{_SIZE} no limit", BYTES, least=1000, ceiling=_LARGEST_STORED_FILE),
    "max_files": Amount('a whole number, such as 200000 or "200k", or 0 for no limit', COUNTS),
    "max_total_bytes": Amount(f"{_SIZE} no limit", BYTES, least=1000),
    "max_ignored_file_bytes": Amount(f"{_SIZE} none", BYTES, off=0, least=1000, ceiling=_LARGEST_STORED_FILE),
    "max_ignored_bytes": Amount(f"{_SIZE} none", BYTES, off=0, least=1000),
    "snapshot_wait_seconds": Amount("a number of seconds", _SECONDS, off=None, ceiling=86_400, whole=False),
    "keep_git": values.switch,
    "keep_days": Amount("a number of days, or 0 for no limit", _DAYS, whole=False),
    "keep_turns": Amount("a whole number, or 0 for all turns", COUNTS),
    "max_store_bytes": Amount('a number of bytes, such as "5GB", or 0 for no limit', BYTES, least=1_000_000),
    "fork_copy": paths.globs,
    "fork_skip": paths.patterns,
    "fork_setup": values.text,
    "terminal_notify": values.switch,
    "notify": values.urls,
    "telegram_token": values.text,
    "telegram_chat": values.text,
    "telegram_api": values.web_address,
}


def load_settings(environ: Mapping[str, str] | None = None) -> Settings:
    environ = os.environ if environ is None else environ
    for variable in unknown_variables(environ):
        if meant := _closest(variable[len(_PREFIX) :], [*READERS, *map(str.lower, _OWN_VARIABLES)]):
            raise CtxproxyError(f"{variable} is no setting. Did you mean {_PREFIX}{meant.upper()}? Rename or unset it.")
    home = _home(environ)
    found = _from_file(home / "config.toml")
    for name, read in READERS.items():
        variable = _PREFIX + name.upper()
        if text := environ.get(variable, "").strip():
            try:
                found[name] = read(text)
            except Refused as refusal:
                raise CtxproxyError(f"{variable} {refusal}.") from None
    return Settings(home, **found)


def unknown_variables(environ: Mapping[str, str]) -> list[str]:
    """One that resembles no setting is not refused: a script may have a CTXPROXY_PID, and Kubernetes sets some."""
    known = {_PREFIX + name.upper() for name in (*READERS, *_OWN_VARIABLES)}
    ours = (name for name in environ if name.upper().startswith(_PREFIX) and environ[name].strip())
    return sorted(name for name in ours if name not in known and not name.startswith(f"{_PREFIX}OUTER_"))


def private_folder(path: Path) -> Path:
    """Creates a folder of the state that only its owner can enter."""
    try:
        if not path.parent.exists():
            private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
        if path.stat().st_mode & 0o077:
            path.chmod(0o700)
    except OSError as error:
        raise CtxproxyError(f"Cannot use {path}: {error.strerror}. Set CTXPROXY_HOME to a folder of yours.") from error
    return path


def write_private(path: Path, content: bytes) -> None:
    """Replaces a file of the state in one step."""
    draft = private_folder(path.parent) / f".{path.name}.{os.urandom(4).hex()}"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content)
        draft.replace(path)
    except OSError as error:
        # A failed write names no file, and the draft's name would tell the user nothing.
        error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _home(environ: Mapping[str, str]) -> Path:
    if named := environ.get("CTXPROXY_HOME"):
        return Path(named).expanduser().resolve()
    import platformdirs

    return platformdirs.user_data_path("ctxproxy").resolve()


def _from_file(path: Path) -> dict[str, Any]:
    if not os.path.lexists(path):
        return {}
    import tomllib

    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CtxproxyError(f"Cannot read {path}: it is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise CtxproxyError(f"Cannot read {path}: {error.strerror}. Correct or remove it.") from None
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise CtxproxyError(f"Cannot read {path}: {error}. {_syntax_advice(str(error), text)}") from None
    found = {}
    for name, value in table.items():
        where = f"{path}, line {_line_of(name, text)}"
        if name not in READERS:
            meant = _closest(name.lower().removeprefix(_PREFIX.lower()), READERS)
            advice = f"Did you mean {meant!r}?" if meant else f"The settings are {', '.join(READERS)}."
            raise CtxproxyError(f"{where}: there is no setting {name!r}. {advice}")
        try:
            found[name] = READERS[name](value)
        except Refused as refusal:
            raise CtxproxyError(f"{where}: {name} {refusal}.") from None
    return found


def _closest(name: str, names: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(name.lower(), names, 1, 0.7)), None)


def _syntax_advice(error: str, text: str) -> str:
    """Names the setting on the line at fault, but never its value, which may be a token."""
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
    if (name := line.partition("=")[0].strip()) in READERS:
        return f"Correct {name}: text and numbers with a unit go in straight quotes, and folders are parted by /."
    return "Correct or remove it."


def _line_of(name: str, text: str) -> int:
    found = re.search(rf"""^[ \t]*\[*["']?{re.escape(name)}(?![\w-])""", text, re.MULTILINE)
    return text.count("\n", 0, found.start()) + 1 if found else 1
