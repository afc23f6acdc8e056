"""Neutral blocks as the messages that their new agent would have sent. The same blocks always give the same."""

from base64 import b32encode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import groupby

from ctxproxy import jsonio
from ctxproxy.agents import Profile
from ctxproxy.dialects import Block, Image
from ctxproxy.dialects.drafts import INTERRUPTED
from ctxproxy.dialects.messages import results_by_call
from ctxproxy.dialects.retelling import retold
from ctxproxy.dialects.writing import Message, Said, Typed, Writer

_IMAGES_FOLLOW = "(images, below)"


AsOwn = Callable[[Block], Block | None]
"""Gives a call as the new agent would have made it, or None if that has no such tool."""


def as_messages(
    speaker_of: Callable[[str], Profile],
    agent: str | None,
    blocks: Sequence[tuple[str, Block]],
    writer: Writer,
    as_own: AsOwn,
) -> list[tuple[str, Message | Block]]:
    """Takes and gives each with its owner. Blocks that have a wire form pass as they are.

    Where another agent's steps end, a note tells the model.
    """
    pieces: list[tuple[str, Message | Block]] = []
    seam: tuple[int, str] | None = None
    for (owner, is_neutral), run in groupby(blocks, lambda each: (each[0], each[1].is_neutral)):
        own = [block for _, block in run]
        speaker = speaker_of(owner) if is_neutral else None
        is_foreign = speaker is not None and speaker.name != agent
        # An agent has its own tools in every API. Two scripts may have different ones.
        calls = as_own if is_foreign or agent == Profile.name else replace
        if seam and not is_foreign and not all(block.is_ours for block in own):
            _mark_seam(pieces, *seam, speaker_of)
            seam = None
        pieces += [(owner, each) for each in (messages_of(owner, own, speaker, writer, calls) if speaker else own)]
        seam = (len(pieces), owner) if is_foreign else seam
    if seam:
        _mark_seam(pieces, *seam, speaker_of)
    return pieces


def _mark_seam(
    pieces: list[tuple[str, Message | Block]], at: int, owner: str, speaker_of: Callable[[str], Profile]
) -> None:
    speaker = speaker_of(owner)
    who = "another agent" if speaker.name == Profile.name else speaker.title
    note = f"[The conversation up to here was held with {who}. You carry it on. Call only the tools that you have now.]"
    pieces.insert(at, (owner, Typed([note], is_ours=True)))


def messages_of(
    step: str, blocks: Sequence[Block], speaker: Profile, writer: Writer, as_own: AsOwn
) -> Iterator[Message]:
    calls, results = ([block for block in blocks if block.kind == kind] for kind in ("call", "result"))
    answers = results_by_call(calls, results)
    answered = set(answers.values())
    ids = {call: _call_id(step, number) for number, call in enumerate(calls)}
    for is_answer, run in groupby((each for each in blocks if each not in answered), lambda b: b.role == "assistant"):
        if not is_answer:
            yield Typed([part for block in run for part in _parts(block.text, block.images, writer)])
            continue
        said, told = Said([]), []
        for block in run:
            if block.kind != "call":
                said.texts.append(block.text)
                continue
            given = answers.get(block) or Block("user", "result", text=INTERRUPTED, is_error=True)
            parts = _parts(speaker.handed_over(given, None), given.images, writer)
            images = tuple(part for part in parts if isinstance(part, Image))
            text = "\n".join(part for part in parts if isinstance(part, str)) or "(no output)"
            result = Block("user", "result", text=text, call_id=ids[block], is_error=given.is_error)
            if own := as_own(block):
                said.calls.append(replace(own, call_id=ids[block]))
                said.results.append(replace(result, name=own.name, images=images * writer.results_hold_images))
                if images and not writer.results_hold_images:
                    told.append(Typed([retold(own, replace(result, text=_IMAGES_FOLLOW)), *images], is_ours=True))
            else:
                told.append(Typed([retold(block, result), *images], is_ours=True))
        yield from ([said] if said.texts or said.calls else []) + told


def _parts(text: str, images: Sequence[Image], writer: Writer) -> list[str | Image]:
    shown: list[str | Image] = [each if writer.takes(each) else _in_words(each) for each in images]
    return [text, *shown] if text.strip() else shown


def _in_words(image: Image) -> str:
    where = f", at {image.url}" if image.url.startswith("http") else ""
    return f"[An attachment ({image.media_type or 'of unknown type'}{where}) could not be carried over.]"


def _call_id(step: str, number: int) -> str:
    """Nine letters and digits: Mistral takes nothing else, and every other API takes that."""
    return b32encode(blake2b(jsonio.encode(f"{step} {number}"), digest_size=10).digest()).decode()[:9].lower()
