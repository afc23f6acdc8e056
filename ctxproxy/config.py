"""Settings, and where state lives. Flags win over `CTXPROXY_*` variables, which win over `config.toml`."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from ctxproxy.errors import CtxproxyError

_YES, _NO = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
_MODEL_KEYS = ("input", "output", "cache_read", "cache_write", "window")
_NOT_A_VALUE = (ValueError, OverflowError, RecursionError)
_SHARES = ("window_alert_share",)
_BETWEEN_URLS = re.compile(r"[,\s]+(?=[\w+-]+://)")
_EXPECTED = {
    bool: "true or false",
    int: "a whole number, 0 or more",
    float: "a number, 0 or more",
    str: "text",
    tuple: "a list of strings",
    dict: f"a table for each model, with numbers for any of {', '.join(_MODEL_KEYS)}",
}


@dataclass(frozen=True)
class Settings:
    home: Path
    route: tuple[str, ...] = ()
    host: tuple[str, ...] = ()
    chat_commands: bool = True

    bloat_tokens: int = 10_000
    window_alert_share: float = 0.8
    guard: int = 0
    models: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    max_file_bytes: int = 20_000_000
    max_files: int = 200_000
    max_total_bytes: int = 2_000_000_000
    max_ignored_file_bytes: int = 5_000_000
    max_ignored_bytes: int = 50_000_000
    snapshot_wait_seconds: float = 5.0

    keep_days: float = 30.0
    keep_turns: int = 60
    max_store_bytes: int = 5_000_000_000

    fork_copy: tuple[str, ...] = ()
    fork_setup: str = ""

    terminal_notify: bool = True
    notify: tuple[str, ...] = field(default=(), repr=False)
    telegram_token: str = field(default="", repr=False)
    telegram_chat: str = ""
    telegram_api: str = "https://api.telegram.org"


def load_settings(environ: Mapping[str, str] = os.environ) -> Settings:
    defaults = Settings(_home(environ))
    kinds = {each.name: type(getattr(defaults, each.name)) for each in fields(Settings) if each.name != "home"}
    values = _from_file(defaults.home / "config.toml", kinds)
    for name, kind in kinds.items():
        variable = f"CTXPROXY_{name.upper()}"
        if text := environ.get(variable, "").strip():
            try:
                # A URL may have commas of its own.
                value = _BETWEEN_URLS.split(text.strip(",")) if name == "notify" else _parsed(text, kind)
                values[name] = _setting(name, value, kind)
            except _NOT_A_VALUE:
                raise CtxproxyError(f"{variable} must be {_expected(name, kind)}, not {text!r}.") from None
    return Settings(defaults.home, **values)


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


def _from_file(path: Path, kinds: Mapping[str, type]) -> dict[str, Any]:
    if not path.exists():
        return {}
    import tomllib

    try:
        text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except (OSError, ValueError, RecursionError) as error:
        raise CtxproxyError(f"Cannot read {path}: {error}. Correct or remove it.") from None
    values = {}
    for name, value in table.items():
        where = f"{path}, line {_line_of(name, text)}"
        if name not in kinds:
            raise CtxproxyError(f"{where}: there is no setting {name!r}. {_alternatives(name, kinds)}")
        try:
            values[name] = _setting(name, value, kinds[name])
        except _NOT_A_VALUE:
            raise CtxproxyError(f"{where}: {name} must be {_expected(name, kinds[name])}.") from None
    return values


def _alternatives(name: str, kinds: Mapping[str, type]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name, kinds, 1)
    return f"Did you mean {close[0]!r}?" if close else f"The settings are {', '.join(kinds)}."


def _expected(name: str, kind: type) -> str:
    return "a number from 0 to 1, such as 0.8" if name in _SHARES else _EXPECTED[kind]


def _line_of(name: str, text: str) -> int:
    found = re.search(rf"""^[ \t]*\[*["']?{re.escape(name)}(?![\w-])""", text, re.MULTILINE)
    return text.count("\n", 0, found.start()) + 1 if found else 1


def _parsed(text: str, kind: type) -> Any:
    if kind is bool:
        return text.lower() in _YES if text.lower() in _YES + _NO else None
    if kind is tuple:
        return [part.strip() for part in text.split(",") if part.strip()]
    if kind is dict:
        import json

        return json.loads(text)
    return kind(text)


def _setting(name: str, value: Any, kind: type) -> Any:
    checked = _checked(value, kind)
    if name in _SHARES and checked > 1:
        raise ValueError(value)
    return checked


def _is_model(entry: Any) -> bool:
    return isinstance(entry, dict) and all(key in _MODEL_KEYS for key in entry)


def _checked(value: Any, kind: type) -> Any:
    if kind is tuple and isinstance(value, list) and all(isinstance(part, str) for part in value):
        return tuple(value)
    if kind is dict and isinstance(value, dict) and all(map(_is_model, value.values())):
        return {name: {key: _checked(each, float) for key, each in entry.items()} for name, entry in value.items()}
    if kind in (int, float) and type(value) in (int, kind) and 0 <= value < math.inf:
        return kind(value)
    if (kind is bool and type(value) is bool) or (kind is str and type(value) in (str, int)):
        return kind(value)
    raise ValueError(value)
