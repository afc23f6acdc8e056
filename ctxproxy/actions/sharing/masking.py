"""Finding secrets in text, and putting a numbered mask in place of each."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

MASK = "MASKED-SECRET"

# JSON inside a string has `\n` where a line ends. No pattern takes in a quote, so such JSON stays valid.
_VALUE = r"""[^\s"'`\\]"""
_NAME = r"(?:password|passwd|passphrase|secret|token|(?:api|access|secret|private|account|signing)[_-]?key)"
_TOKENS = {
    "sk-": r"[\w-]{20,}",
    "sk_live_ sk_test_ rk_live_ whsec_ gsk_ hf_ npm_ xai- ghp_ gho_ ghu_ ghs_ ghr_": r"[A-Za-z0-9]{20,}",
    "github_pat_ glpat- pypi-AgE GOCSPX- xoxb- xoxp- xoxa- xoxs- xapp- dop_v1_": r"[\w-]{20,}",
    "AKIA ASIA": r"[A-Z0-9]{16}(?![\w+/])",
    "AIza": r"[\w-]{35}(?![\w+/])",
    "ya29. SG.": r"[\w-]{20,}(?:\.[\w-]{20,})*",
    "AGE-SECRET-KEY-1": r"[A-Z0-9]{50,}",
    "eyJ": r"[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
}
_PATTERNS = [
    # Each starts with a literal, which the regular expression engine skips ahead to.
    *(
        re.compile(rf"({re.escape(start)}(?:(?<![\w-].{{{len(start)}}})|(?<=\\[nrt].{{{len(start)}}})){rest})", re.A)
        for starts, rest in _TOKENS.items()
        for start in starts.split()
    ),
    re.compile(
        r"PRIVATE KEY(?: BLOCK)?-----(?=[\s\S]{0,300}?[A-Za-z0-9+/]{40})(?:\s|\\[nr])*"
        r"""((?:\\[nrt]|[^"'\\-]|-(?!----)){0,16000}[A-Za-z0-9+/=])"""
    ),
    re.compile(r"""://[^\s"'\\/:@]{0,100}:(?![$<{%*])([^\s"'\\/]{3,200})@"""),
    re.compile(r"hooks\.slack\.com/services/([\w/]{20,})"),
    re.compile(r"/api/webhooks/\d{1,30}/([\w-]{40,})", re.A),
    re.compile(r":(?<=\d{8}:)(AA[\w-]{33})(?![\w-])", re.A),  # A Telegram bot's.
    re.compile(r"earer (?<=[Bb]earer )((?=[\w.~+/-]{0,100}\d)[\w.~+/-]{16,}=*)", re.A),
    re.compile(r"""uthorization[\\"']*[:=] ?[\\"']*(?:Basic|[Tt]oken(?= \w{0,100}\d)) ([A-Za-z0-9+/]{8,}=*)"""),
    re.compile(r"""curl [^\n]{0,300}? (?:-u|--user) [\\"']{0,2}[\w.@-]{1,100}:(?![$<{%*])([^\s"'`\\]{3,200})"""),
    re.compile(r"""login \S{1,100}(?:\s|\\[nt]){1,10}password (?![$<{%*])([^\s"'`\\]{6,200})(?=\n|\\n|"|\Z)"""),
    re.compile(r"""PASSWORD=(?:'|\\?")(?![$<{%])([^"'`\\\n]{6,200})(?:'|\\?")"""),
    # Its second group rules a match out. A look-ahead would try again from each name in a long value.
    re.compile(r"""(?:PASSWORD|PASSWD|_PASS|SECRET|TOKEN|_KEY)=(?:\\?["'])?(?![$<{%])([^\s"'`\\(\[]{6,})([(\[])?"""),
]
_PLACES = [
    re.compile(rf"{before}(?![$<{{%])([^\s\"'`\\<>&;]{{8,4096}})", re.A)
    for before in (
        r"--(?:password|token|api-key|secret) ",
        r"ENV \w{0,60}(?:PASSWORD|SECRET|TOKEN|_KEY) ",
        r"<[Pp]assword>",
        r";(?:Pwd|pwd)=",
        r'"auth\\?": ?\\?"',
        r"client-key-data: ",
        r"_PASS: ",
        r"KEY_BASE(?:=|: )",
        r"ookie: [\w.-]{1,60}=",
        r"\?(?:key|sig)=",
        r"&(?:key|sig)=",
    )
]
"""What stands there is a secret only if it looks like one."""
_ASSIGNED = re.compile(
    rf"""{_NAME}(?:\\?["'])?[ \t]{{0,8}}(?::=|=>|[:=])[ \t]{{0,8}}(\\?["'])?(?![$<{{%])({_VALUE}{{8,}})""", re.I | re.A
)
_SECRET_NAME = re.compile(rf"{_NAME}$", re.I)
_CODE = re.compile(r"[(\[{]|^[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+$|^[A-Z]+\d*(?:_[A-Z]+\d*)+$")
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{40,}=*")


class Masker:
    """Let it `learn` from everything first: a password that one file names is then masked where it stands alone."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._known: dict[str, str] = {}
        """What is masked wherever it occurs, and the secret that it is all or part of."""
        self._numbers: dict[str, int] = {}
        self.learn(dict(environ))

    @property
    def count(self) -> int:
        """How many different secrets it has masked."""
        return len(self._numbers)

    def learn(self, value: Any) -> None:
        """From text, a file's bytes, or a JSON value."""
        if isinstance(value, bytes):
            self.learn(value.decode("utf-8", "surrogateescape"))
        elif isinstance(value, str):
            for start, end in _found(value):
                secret = value[start:end]
                # A private key comes back with line numbers, or in pieces.
                for part in _KEY_LINE.findall(secret) if len(secret) > 200 else ():
                    self._known.setdefault(part, secret)
                if _is_distinctive(secret):
                    self._known.setdefault(secret, secret)
        elif isinstance(value, dict):
            for name, each in value.items():
                is_named = isinstance(each, str) and _SECRET_NAME.search(name)
                self.learn(f'{name}: "{each}"' if is_named else each)
        elif isinstance(value, list):
            for each in value:
                self.learn(each)

    def text(self, text: str, *, keep_length: bool = False) -> str:
        spans = list(_found(text))
        for secret in self._known:
            at = text.find(secret)
            while at >= 0:
                spans.append((at, at + len(secret)))
                at = text.find(secret, at + len(secret))
        pieces, done = [], 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= done:
                number = self._numbers.setdefault(self._whole(text[start:end]), len(self._numbers) + 1)
                pieces += [text[done:start], "*" * (end - start) if keep_length else f"{MASK}-{number}"]
            elif keep_length:
                pieces.append("*" * (end - done))
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def cut_text(self, text: str) -> str:
        """For the start of a longer text, which may end inside a secret."""
        for secret in self._known:
            at = text.rfind(secret[:6])
            if at >= 0 and secret.startswith(text[at:]):
                return self.text(text[:at] + secret)
        return self.text(text)

    def json(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.text(name) if len(name) > 19 else name: self.json(each) for name, each in value.items()}
        return [self.json(each) for each in value] if isinstance(value, list) else value

    def file(self, content: bytes) -> bytes:
        """A binary file keeps its length, and so its offsets."""
        text = self.text(content.decode("utf-8", "surrogateescape"), keep_length=b"\0" in content)
        return text.encode("utf-8", "surrogateescape")

    def _whole(self, found: str) -> str:
        line = _KEY_LINE.search(found)
        return self._known.get(line[0] if line and line[0] in self._known else found, found)


def _found(text: str) -> Iterator[tuple[int, int]]:
    if len(text) < 10:
        return
    for pattern in _PATTERNS:
        found = (match for match in pattern.finditer(text) if match.lastindex == 1)
        yield from (match.span(1) for match in found if not match[1].startswith(MASK))
    for pattern in _PLACES:
        yield from (match.span(1) for match in pattern.finditer(text) if _is_distinctive(match[1]))
    for match in _ASSIGNED.finditer(text):
        value = match[2] if match[1] else match[2].rstrip(",;)}")
        if _is_distinctive(value) and (match[1] or not _CODE.search(value)):
            yield match.start(2), match.start(2) + len(value)


def _is_distinctive(value: str) -> bool:
    """Unlike a word or a name, which may stand in other places for other things."""
    has_both = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    is_jumbled = len(value) >= 20 and len(re.findall(r"[a-z][A-Z]", value)) > len(value) / 6
    return len(value) >= 8 and bool(has_both or is_jumbled) and not value.startswith(MASK)
