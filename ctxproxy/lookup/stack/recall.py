"""Finding text that a pop or a stub has taken out of a conversation. Only the caller's own branch is searched."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from ctxproxy import jsonio
from ctxproxy.agents import ToolCall
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Node
from ctxproxy.history.pops import own_steps, popped_steps
from ctxproxy.history.view import forgotten
from ctxproxy.lookup.exchanges import Part, blocks_of
from ctxproxy.lookup.stack.callers import Caller
from ctxproxy.store import Store
from ctxproxy.text import wording
from ctxproxy.text.matching import Query

PAGE = 12_000
"""The most characters of recalled text in one answer. Agents cut longer outputs."""
_MOST_HITS, _AROUND = 6, 300
_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{12}(?![0-9a-f])")
_SAVED = re.compile(r"saved in full at [^\n]*?/([0-9a-f]{12})\.txt \]")
_SOURCE = re.compile(r"output of `.*?`")


@dataclass(frozen=True)
class Removed:
    id: str
    title: str
    text: str


def recall(store: Store, home: Path, caller: Caller, query: str, offset: int = 0) -> str:
    if not query.strip():
        raise CtxproxyError("Give some words to search for, or the id of a stub.")
    removed = {each.id: each for each in _removed(store, home, caller)}
    if named := next((removed[each] for each in _ID.findall(query) if each in removed), None):
        return _page(named, offset)
    newest_first = list(reversed(removed.values()))
    hits = _hits(newest_first, query)
    if not hits:
        searched = wording.counted(len(removed), "text")
        return f"Nothing matches in the {searched} that pops, evictions and trims took out of this conversation."
    shown = hits[:_MOST_HITS]
    sections = [
        f"[{each.title}, id {each.id}]\n{_excerpt(each.text, spans, PAGE // len(shown))}" for each, spans in shown
    ]
    more = f" {len(hits) - len(shown)} more match: add words to narrow the search." if len(hits) > len(shown) else ""
    return "\n\n".join([*sections, f"[For a whole text, call recall with its id.{more}]"])


def _removed(store: Store, home: Path, caller: Caller) -> Iterator[Removed]:
    """Oldest first."""
    branch, substitutions = store.nodes.path(caller.step.id), store.rules.substitutions(caller.session.id)
    popped = popped_steps(branch, substitutions)
    stubs: dict[str, list[str]] = {}
    for (owner, _), text in substitutions.items():
        stubs.setdefault(owner, []).append(text)
    taken_back = forgotten(substitutions)
    for step in (step for step in own_steps(branch) if step.id not in taken_back):
        if step.id in popped and step.kind != "unseen":
            yield from _said_in(store, step)
        for stub in stubs.get(step.id, ()):
            # In a fork, the file is in the folder of the session that saved it.
            for file in [file for name in _SAVED.findall(stub) for file in home.glob(f"outputs/*/{name}.txt")][:1]:
                source = _SOURCE.search(stub[:300])
                title = f"{_place(step)}: {source[0] if source else 'text'}"
                yield Removed(file.stem, title, file.read_bytes().decode(errors="replace"))


def _said_in(store: Store, step: Node) -> Iterator[Removed]:
    called = ""
    for block in blocks_of(store, step):
        if block.kind == "call":
            call = ToolCall.of(block)
            called = f"`{wording.one_line(f'{call.name} {call.target}', 120)}`"
            title, text = f"call of {called}", Part.of(block).text
        elif block.kind == "result":
            title, text = f"output of {called}", block.text
        elif block.kind == "text" and block.role == "assistant":
            title, text = "your answer", block.text
        else:
            continue
        # The same id as a stub would give it.
        yield Removed(sha256(jsonio.encode(text)).hexdigest()[:12], f"{_place(step)}: {title}", text)


def _place(step: Node) -> str:
    return "Earlier" if step.kind == "subagent" else f"Step {step.ref}"


def _hits(texts: Sequence[Removed], query: str) -> list[tuple[Removed, list[tuple[int, int]]]]:
    """The texts with all of the words, or failing that with the most. A word may be in the title, as a file's name."""
    terms = [Query(term) for term in dict.fromkeys(re.findall(r'"[^"]+"|[^\s"]+', query))][:20]
    scored = []
    for each in texts:
        found = [term.matches(each.text) for term in terms]
        score = sum(bool(spans or term.matches(each.title)) for term, spans in zip(terms, found, strict=True))
        # The rarest word first, since it says the most about where to look.
        scored.append((score, each, [span for spans in sorted(found, key=len) for span in spans]))
    best = max((score for score, _, _ in scored), default=0)
    return [(each, spans) for score, each, spans in scored if score == best and 2 * score >= max(len(terms), 1)]


def _excerpt(text: str, spans: Sequence[tuple[int, int]], room: int) -> str:
    if len(text) <= room:
        return text
    windows: list[tuple[int, int]] = []
    for start, _ in spans or [(0, 0)]:
        if len(windows) < room // (3 * _AROUND) and not any(first <= start < last for first, last in windows):
            windows.append((max(start - _AROUND, 0), start + _AROUND))
    return "\n".join(f"(from offset {first}) {text[first:last]}…" for first, last in sorted(windows))


def _page(removed: Removed, offset: int) -> str:
    size, end = len(removed.text), offset + PAGE
    if not 0 <= offset <= size:
        raise CtxproxyError(f"That text has {size} characters. Give an offset from 0 to that.")
    rest = f"\n[{size - end} more characters: call recall with this id and offset {end}.]" if end < size else ""
    return f"[{removed.title}, id {removed.id}]\n{removed.text[offset:end]}{rest}"
