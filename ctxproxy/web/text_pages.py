"""Long text in pages."""

from typing import NotRequired, TypedDict

from ctxproxy.text.matching import Query


class TextPage(TypedDict):
    text: str
    next: int | None
    """The offset of the rest."""
    length: int
    """Of the whole text."""
    offset: NotRequired[int]
    highlights: NotRequired[list[tuple[int, int]]]


def page_of(text: str, offset: int, limit: int) -> TextPage:
    """It ends with a whole line where it can."""
    end = offset + limit
    if end < len(text):
        end = text.rfind("\n", (offset + end) // 2, end) + 1 or end
    return {"text": text[offset:end], "next": end if end < len(text) else None, "length": len(text)}


def page_with_match(text: str, query: str, limit: int) -> TextPage:
    """The page that holds the first match, from a line or two before it. With no match, the first page."""
    matches, offset = Query(query).matches(text), 0
    if matches and matches[0][1] > limit // 2 and len(text) > limit:
        start = matches[0][0]
        earliest = max(start - limit // 4, 0)
        offset = text.find("\n", earliest, start) + 1 or earliest
    page = page_of(text, offset, limit)
    length = len(page["text"])
    shown = [(start - offset, min(end - offset, length)) for start, end in matches if start - offset < length]
    return {**page, "offset": offset, "highlights": shown}
