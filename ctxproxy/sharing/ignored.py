"""What is ignored or excluded stays on this machine, also where a tool call read it or wrote it."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from ctxproxy import jsonio
from ctxproxy.agents import ToolCall, tools
from ctxproxy.dialects import Block, Dialect
from ctxproxy.history.model import Node, Session
from ctxproxy.jsonio import Json
from ctxproxy.lookup.points import snapshot_after
from ctxproxy.sharing.shell_files import operands
from ctxproxy.state.app import App
from ctxproxy.workspace import Entry, MissingData

LEFT_OUT = "[Left out: the content of an ignored file.]"

_SEARCH = re.compile(r"(?i)grep|search|\b(?:rg|ag)\b")
_HIT = re.compile(r"(?m)^([^\s:]{1,300}?)(?::|-\d+-).*")
_CONTENT_FIELD = re.compile(r"(?i)content|text|string|_str$|patch|diff|input|output|source|code|command|cmd|std|res")
_MEDIA_FIELDS = ("source", "image_url", "file_data", "inlineData")
_EVICTED = "[The user removed this "


def was_ignored(entry: Entry | None) -> bool:
    return entry is not None and (entry.ignored or entry.reason == "ignored")


def workspaces_of(app: App, session: Session | None, nodes: Iterable[Node]) -> list[str]:
    """The folders in which these happened, and those that a fork came from."""
    found = [node.workspace for node in nodes]
    while session:
        found.append(session.workspace)
        session = app.store.sessions.find(session.forked_from)
    return list(dict.fromkeys(found))


class Ignored:
    def __init__(self, app: App, session: Session | None, nodes: Sequence[Node]) -> None:
        """The calls of `nodes` are also judged by the rules of their own time."""
        self._app, self.workspaces = app, workspaces_of(app, session, nodes)
        self._folders = [each for each in self.workspaces if os.path.isabs(each) and os.path.isdir(each)]
        self._cwd = session.cwd if session and session.cwd else "."
        self._verdicts: dict[bytes, bool] = {}
        self._named: dict[str, tuple[set[bytes], set[bytes]]] = {}
        self._hidden: dict[str, str] = {}
        earlier = {path for node in nodes for path in self._ignored_at(node)}
        self.paths(path for named in self._named.values() for paths in named for path in paths)
        self._earlier = earlier

    def paths(self, paths: Iterable[bytes]) -> set[bytes]:
        """Those that are ignored or excluded now, in any of the folders."""
        wanted = set(paths)
        if new := wanted - self._verdicts.keys():
            found = {path for folder in self._folders for path in self._app.folder(folder).unshareable(new)}
            self._verdicts |= {path: path in found for path in new}
        return {path for path in wanted if self._verdicts[path]}

    def arguments(self, call: Block) -> Any:
        return _swapped(call.arguments, self._written(call), "input")

    def result(self, call: Block, text: str) -> str:
        if text.startswith(_EVICTED):
            return text
        if self._any(self._files_of(call)[0]):
            return LEFT_OUT
        if not _SEARCH.search(" ".join([call.name, *tools.commands(call)])):
            return text
        named = {name: self._relative(name) for name in _HIT.findall(text)}
        ignored = self.paths(path for paths in named.values() for path in paths) | self._earlier
        return _HIT.sub(lambda hit: f"{hit[1]}: {LEFT_OUT}" if named[hit[1]] & ignored else hit[0], text)

    def repeated(self, text: str) -> str:
        """For a copy of a result or of a call's target, once its request has passed through here."""
        return self._hidden.get(text, text)

    def request(self, dialect: Dialect, body: Json, *, only_new: bool = False) -> Json:
        """With `only_new`, what precedes the model's last answer is left as it is."""
        items: dict[int, Any] = {}
        waiting: list[Block] = []
        blocks = dialect.blocks(dialect.items(body) or [])
        answers = [at for at in range(1, len(blocks)) if blocks[at].role == "assistant" != blocks[at - 1].role]
        for block in blocks[answers[-1] if only_new and answers else 0 :]:
            swaps: dict[str, str] = {}
            if block.kind == "call":
                waiting.append(block)
                swaps = self._written(block)
            elif block.kind == "result" and (call := _take_call(waiting, block)):
                shown = self.result(call, block.text)
                if shown != block.text:
                    self._hidden[block.text] = shown
                    swaps = _parts_swapped(block, shown)
            if swaps:
                item = items.get(id(block.item), block.item)
                items[id(block.item)] = _swapped(item, swaps, "", drops_media=block.kind == "result")
        return _with_items(body, items) if items else body

    def response(self, dialect: Dialect, body: Any) -> Any:
        calls = (block for block in dialect.blocks(dialect.answer_items(body)) if block.kind == "call")
        swaps = {old: new for call in calls for old, new in self._written(call).items()}
        return _swapped(body, swaps, "") if swaps else body

    def _written(self, call: Block) -> dict[str, str]:
        """What stands in for each argument that is such a file's text. A patch keeps the names of its files."""
        if not self._any(self._files_of(call)[1]):
            return {}
        if tools.commands(call):
            self._hidden[ToolCall.of(call).target] = LEFT_OUT
        texts = {text for text in _strings(call.arguments) if text and text not in tools.paths(call)}
        return {text: "\n".join([*re.findall(r"(?m)^\*\*\* .*", text), LEFT_OUT]) for text in texts}

    def _any(self, paths: set[bytes]) -> bool:
        return bool(paths and (paths & self._earlier or self.paths(paths)))

    def _ignored_at(self, node: Node) -> Iterator[bytes]:
        frame = self._app.store.frames.find(node.id)
        if frame is None or not frame.tool_calls:
            return
        calls = [block for block in self._app.store.frames.answer_blocks(frame) if block.kind == "call"]
        paths = {path for call in calls for named in self._files_of(call) for path in named}
        for tree in {frame.snapshot, snapshot_after(self._app, node)} if paths else ():
            with suppress(MissingData):
                yield from (path for path in paths if tree and was_ignored(self._app.files.entry(tree, path)))

    def _files_of(self, call: Block) -> tuple[set[bytes], set[bytes]]:
        """Those that its result may show, and those whose text its arguments may hold."""
        key = jsonio.decode(jsonio.dumps([call.name, call.arguments])) if not call.call_id else call.call_id
        key += f" {ToolCall.of(call).target}"
        if key not in self._named:
            shown, written = tools.paths(call), tools.paths(call)
            folder = call.arguments.get("workdir") if isinstance(call.arguments, dict) else None
            for command in tools.commands(call):
                for name, is_written in operands(command, folder if isinstance(folder, str) else ""):
                    (written if is_written else shown).append(name)
            self._named[key] = (
                {path for name in shown for path in self._relative(name)},
                {path for name in written for path in self._relative(name)},
            )
        return self._named[key]

    def _relative(self, name: str) -> set[bytes]:
        """What a name may mean within the workspace."""
        found = set()
        for root in self.workspaces if "\0" not in name else ():
            for start in {root, os.path.join(root, self._cwd)}:
                whole = os.path.normpath(os.path.join(start, name))
                matches = glob.glob(whole) if "*" in os.path.basename(whole) and whole.count("*") < 3 else []
                found |= {each[len(root) + 1 :] for each in (whole, *matches) if each.startswith(root + "/")}
        return {jsonio.encode(each) for each in found}


def _take_call(waiting: list[Block], result: Block) -> Block | None:
    """By its id, or where the API gives none by its name."""
    has_id = (call for call in waiting if result.call_id and call.call_id == result.call_id)
    call = next(has_id, None) or next((call for call in waiting if call.name == result.name), None)
    if call:
        waiting.remove(call)
    return call


def _parts_swapped(result: Block, shown: str) -> dict[str, str]:
    """On the wire its text may be in several strings."""
    parts = [text for text in _strings(result.part.value) if text and text in result.text]
    whole = [text for text in _strings(result.part.value) if result.text and result.text in text]
    return dict.fromkeys(parts, LEFT_OUT) | dict.fromkeys([*whole, result.text], shown)


def _strings(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in _strings(each)]
    return [value] if isinstance(value, str) else []


def _swapped(value: Any, swaps: dict[str, str], field: str, *, drops_media: bool = False) -> Any:
    if isinstance(value, dict):
        return {name: _swapped(each, swaps, name, drops_media=drops_media) for name, each in value.items()}
    if isinstance(value, list):
        kept = (each for each in value if not (drops_media and isinstance(each, dict) and each.keys() & _MEDIA_FIELDS))
        return [_swapped(each, swaps, field, drops_media=drops_media) for each in kept]
    if isinstance(value, str) and field == "arguments" and value not in swaps:
        with suppress(ValueError):
            swapped = _swapped(parsed := jsonio.loads(value), swaps, "")
            return value if swapped == parsed else jsonio.decode(jsonio.dumps(swapped))
    is_content = isinstance(value, str) and (field == "arguments" or _CONTENT_FIELD.search(field))
    return swaps.get(value, value) if is_content else value


def _with_items(value: Any, items: dict[int, Any]) -> Any:
    if isinstance(value, list):
        return [items.get(id(each), each) for each in value]
    return {name: _with_items(each, items) for name, each in value.items()} if isinstance(value, dict) else value
