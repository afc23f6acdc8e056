"""Secrets that are known by where they stand: in a URL, a header, a command, a key block or a Kubernetes Secret.

Every repetition has a bound, so that the time stays linear.
"""

import re
from collections.abc import Iterator

from ctxproxy.sharing.masking.judging import is_distinctive, is_generated, is_placeholder

_QUOTE = r"""\\{0,7}["']"""
_BARE = r"""[^\s"'`\\]"""
_ARGUMENT = rf"""(?:{_QUOTE}(?P<quoted>[^"'\\\n]{{1,200}}){_QUOTE}|(?!-)(?P<bare>[^\s"'`\\;|]{{1,500}}))"""
_WORDS = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"
"""More of the same command."""
_HEADER = r"""[\\"'\]]{0,9} ?[:=,] {0,40}[\\"']{0,8}"""

_CERTAIN = [
    re.compile(pattern)
    for pattern in (
        r"""://[^\s"'\\/:@]{0,100}+:(?!\d{1,5}[/?])(?P<bare>[^\s"'\\/]{1,300}|[^\s"'\\@]{1,100})@""",
        rf"(?:mysql|mariadb|mongo|7z)[\w-]{{0,12}} (?:{_WORDS} )??-p{_ARGUMENT}",
        rf"(?:sshpass|mongo\w{{0,8}}|(?:docker|podman|az|oc|registry) login) (?:{_WORDS} )??-p ?{_ARGUMENT}",
        rf"redis-cli (?:{_WORDS} )??-a {_ARGUMENT}",
        rf"(?:sqlcmd|bcp|zip) (?:{_WORDS} )??-P ?{_ARGUMENT}",
        rf"ldap\w{{1,8}} (?:{_WORDS} )??-w ?{_ARGUMENT}",
        rf"htpasswd -\w{{0,5}}b\w{{0,5}} \S{{1,200}} \S{{1,100}} {_ARGUMENT}",
        rf"-pass(?:in|out)? pass:{_ARGUMENT}",
        rf"""curl (?:{_WORDS} )??(?:-[a-zA-Z]{{0,5}}[uU] ?|--(?:proxy-)?user[ =])"""
        rf"""[\\"']{{0,8}}[^\s:"']{{0,100}}:{_ARGUMENT}""",
        rf"login \S{{1,100}}\s[\s\d→|:+-]{{0,30}}password (?P<bare>{_BARE}{{1,200}})(?= *(?:\r?\n|\\?\"|\Z|account ))",
        rf"machine \S{{1,100}}\s[\s\d→|:+-]{{0,30}}password (?P<bare>{_BARE}{{1,200}})(?=\s+login )",
        rf"(?:IDENTIFIED|identified) (?i:(?:with \w{{1,40}} )?by) (?={_QUOTE}){_ARGUMENT}",
        rf":(?:5432|6432):[\w*-]{{1,64}}:[\w*-]{{1,64}}:(?P<bare>{_BARE}{{1,200}})",  # .pgpass
        rf"uthorization{_HEADER}(?i:basic) (?P<bare>[A-Za-z0-9+/]{{8,4000}}=*)",
        r"""auth ?= ?(?:HTTPBasicAuth)?\(\\?["'][^"'\n]{1,100}["'], ?(?=\\?["'])""" + _ARGUMENT,
    )
]
_IF_DISTINCTIVE = [
    re.compile(pattern)
    for pattern in (
        r"earer (?<=[Bb]earer )(?P<bare>[\w.~+/-]{8,8000}=*)",
        rf"uthorization{_HEADER}[A-Za-z-]{{3,12}} (?P<bare>[\w.~+/:-]{{8,8000}}=*)",
        r"hooks\.slack\.com/(?:services|workflows|triggers)/(?P<bare>[\w/]{20,200})",
        r"/api/webhooks/\d{1,30}/(?P<bare>[\w-]{40,200})",
        r"[?&](?:key|sig|signature|X-Amz-Signature|X-Goog-Signature)=(?P<bare>[\w%.+/=-]{8,2000})",
        rf"""(?:ass(?:word|phrase)|[Tt]oken|ecret|API key)(?: for \S{{1,60}})? (?:is|to):? [`"']?"""
        rf"(?P<bare>{_BARE}{{7,200}}[^\s\"'`\\.,)])",
    )
]
_URL_USER = re.compile(r"://([\w-]{16,300})(?::[\w-]{0,20})?@")
_COOKIES = re.compile(rf"""ookie{_HEADER}([\w.-]{{1,100}}=[^\n"'\\]{{1,8000}})""")
_COOKIE = re.compile(r"=([^\s;]{8,})")
_KEY_BLOCK = re.compile(r"PRIVATE KEY(?: BLOCK)?-{0,5} ?----|Private-Lines: \d+")
_KEY_TEXT = re.compile(r"[A-Za-z0-9+/]{40,}=*")
_LAST_KEY_LINE = re.compile(r"([A-Za-z0-9+/=]{2,39})[\s\\\"',+]{0,20}(?:\n[^\n]{0,100}?)?-----END")
_BETWEEN_KEY_LINES = 200
_KUBERNETES_SECRET = re.compile(r"kind: Secret\b")
_DATA = re.compile(r"\b(?:stringData|data): *\r?\n")
_ENTRY = re.compile(r"""[\d\s→|+:]{0,24}?  [\w.-]{1,100}: +[\\"']{0,8}([^\s"'\\]{1,8000})[^\n]{0,200}\n?""")
_MANIFEST = 1000


def spans(text: str) -> Iterator[tuple[int, int]]:
    for pattern in (*_CERTAIN, *_IF_DISTINCTIVE):
        for found in pattern.finditer(text):
            group = "bare" if found["bare"] else "quoted"
            if not is_placeholder(found[group]) and (pattern in _CERTAIN or is_distinctive(found[group])):
                yield found.span(group)
    yield from (found.span(1) for found in _URL_USER.finditer(text) if is_generated(found[1]))
    for header in _COOKIES.finditer(text):
        yield from (each.span(1) for each in _COOKIE.finditer(text, *header.span(1)) if is_distinctive(each[1]))
    yield from _private_keys(text)
    yield from _kubernetes_data(text)


def _private_keys(text: str) -> Iterator[tuple[int, int]]:
    """Line by line, since numbers or quotes may stand between them. The block's end may have been cut off."""
    done = 0
    for opening in _KEY_BLOCK.finditer(text):
        if opening.start() < done or "END " in text[max(opening.start() - 20, 0) : opening.start()]:
            continue
        lines: list[int] = []
        done = opening.end()
        while (near := _KEY_TEXT.search(text, done, done + _BETWEEN_KEY_LINES)) and "--END" not in text[
            done : near.start()
        ]:
            line = _KEY_TEXT.match(text, near.start()) or near
            lines.append(line.start())
            done = line.end()
        if lines:
            last = _LAST_KEY_LINE.search(text, done, done + _BETWEEN_KEY_LINES)
            done = last.end(1) if last and "--END" not in text[done : last.start()] else done
            yield lines[0], done


def _kubernetes_data(text: str) -> Iterator[tuple[int, int]]:
    """Every value of a Secret, whatever its name. `kubectl` prints `kind` after the data, and people write it first."""
    if not _KUBERNETES_SECRET.search(text):
        return
    at = 0
    while data := _DATA.search(text, at):
        at, entries = data.end(), []
        while entry := _ENTRY.match(text, at):
            entries.append(entry)
            at = entry.end()
        before = text[max(data.start() - _MANIFEST, 0) : data.start()].rpartition("apiVersion:")[2]
        if _KUBERNETES_SECRET.search(before + text[at : at + 40]):
            yield from (entry.span(1) for entry in entries if not is_placeholder(entry[1]))
