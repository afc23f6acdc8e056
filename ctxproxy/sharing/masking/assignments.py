"""Secrets that are known by their name, in whichever language gives a name a value."""

import re
from collections.abc import Iterator
from functools import cache

from ctxproxy.sharing.masking import judging

_LONGEST_NAME = 80
_JUDGED = 200
"""How much of an unquoted value is read to judge it."""
_NEARBY = 2000
_PROSE = ("option", "flag", "argument", "and", "the", "for", "must", "with", "instead", "was", "can")
_NAME_BACKWARDS = re.compile(r"[\w.-]*")
_Q = r"""\\{0,7}["'`]"""
_NEXT_LINE = r"[ \t\r]{0,20}\n(?:[\w./-]{1,100}[:-](?=\d))?[\s\d→|:+-]{0,80}?"
"""With the line number or the diff mark that a tool puts first."""
_LINK = re.compile(
    rf"""
    # <password>, <string name="api_key">, <key>password</key><string>
      (?P<tag> (?:{_Q})?> | </(?:key|name)>[\s\d→|:+-]{{0,80}}<(?:string|value)> ) (?=[^<>\n]{{1,500}}</)
    # A name and a value as two fields: Kubernetes, ECS, .NET, a Terraform variable
    | (?P<pair> (?:{_Q})? (?:,|[ ]\{{(?:[^{{}}]{{0,200}}?\s)??)? (?:{_NEXT_LINE})? [ \t]{{0,80}}
        (?:{_Q})? (?:(?:Parameter)?[Vv]alue|default) (?:{_Q})? [ \t]{{0,40}}[:=][ \t]{{0,40}} )
    # A YAML block
    | (?P<block> :[ ][|>][+-]? {_NEXT_LINE} [ ](?=\S) )
    # ${{NAME:-value}}
    | (?P<fallback> :[-=](?=[^\s}}]{{1,200}}\}}) )
    # After a type, if there is one
    | (?P<sign> (?:{_Q})?\]? (?::[ ]?&?[A-Za-z][\w\[\]|. ]{{0,30}}?(?=[ ]=[ ])|[ ]string|\[\d{{0,4}}\])?
        [ \t]{{0,80}} (?:={{1,3}}>?|[:?!]=|:(?!:)|<-) (?:[ \t]{{0,80}}|{_NEXT_LINE}(?={_Q})) )
    # define("NAME", "value"), setPassword("value"), env.NAME || "value"
    | (?P<argument> (?:{_Q},[ ]?(?:default=)? | \( | (?:{_Q}[)\]])?[ ](?:\|\||\?\?|or)[ ]) (?={_Q}) )
    | (?P<space> [ \t]{{1,40}} )
    """,
    re.X,
)
_QUOTED = re.compile(rf"""[bru@]?(?P<quote>"{{3}}|'{{3}}|{_Q})(?P<value>[^\n]{{0,2000}}?)(?<!\\)(?P=quote)""")
_UNQUOTED = re.compile(rf"""(?:{_Q})?((?:[^\s"'`\\\0]|\\(?=\w))++)""")
_IN_TAG = re.compile(r"[^<]*")
_NEXT_SETTING = re.compile(r"[&;,][\w -]{1,40}=|&&")
_BETWEEN_STRINGS = re.compile(r"[\s,;:)\]}]|[+.%].*[+.]$")
_CODE = re.compile(r"[(\[{<!*&@:-]*(?:[A-Za-z_$][\w$]*(?:\??\.|::|->))*(?:[A-Za-z_$][\w$]*[?!]?)?(?:[(\[{<]|$)")
_MINIFIED = re.compile(r"\)[{;]\w*[ (.=]|\)\{|=function|\(\)|=>|\|\||[{,]\w+:[!\w]+[,}]|,\w+\.\w+=|^![01][,}]")
_MEMBER = re.compile(r"[a-z_$]\w*(?:\.|->|::)[A-Za-z_]")
_COMMANDS = re.compile(r"(?:ENV|ARG|setenv|setx|set(?: -\w{1,4})?|#define) $")
_FIELD = re.compile(r"""(?:[Nn]ame|[Kk]ey|variable)[\\"']{0,8} {0,40}[:=]? {0,40}[\\"']{0,8}$""")
_CALL = re.compile(r"""(?:define|[Ee]nv|[Ss]et\w{0,20}|put|get|fetch|add\w{0,10}|[Hh]eader)\(\s?[\\"']{1,8}$""")
_END_OF_LINE = re.compile(r"""[ \t\r]*(?:\n|\Z|#|\\*["'`])""")


def spans(plain: str, text: str) -> Iterator[tuple[int, int]]:
    """`plain` is `text` with its escapes as white space."""
    done = 0
    for named in _secret_names().finditer(plain):
        link = _LINK.match(plain, named.end()) if named.start() >= done else None
        if link is None:
            continue
        lead = plain[max(named.start() - _LONGEST_NAME, 0) : named.start()]
        start = named.start() - _matched(_NAME_BACKWARDS, lead[::-1], 0)
        name, before = plain[start : named.end()], plain[max(start - 60, 0) : start]
        if judging.secrecy_of(name) and (span := _value(plain, text, before, name, link)):
            done = span[1]
            yield span


@cache
def _secret_names() -> re.Pattern[str]:
    """Matches from a word such as "password" to the end of its name. The look-ahead only saves time."""
    words = "pass|pw|secret|token|key|auth|cred|salt|pepper|psk|pat(?![a-z])|contrase"
    return re.compile(rf"(?=[pstkacPSTKAC])(?i:{words})[\w.-]{{0,{_LONGEST_NAME}}}+")


def _value(plain: str, text: str, before: str, name: str, link: re.Match[str]) -> tuple[int, int] | None:
    kind, at = link.lastgroup, link.end()
    if not _can_link(kind, before, name):
        return None
    if kind == "tag":
        end = _matched(_IN_TAG, plain, at)
        return (at, end) if judging.is_secret(name, plain[at:end]) else None
    is_option = name.startswith("-") or bool(_COMMANDS.search(before))
    if quoted := _QUOTED.match(text, at):
        value = quoted["value"]
        is_meant = kind != "space" or is_option or name.isupper() or judging.is_distinctive(value)
        is_string = is_meant and not _BETWEEN_STRINGS.match(value)
        return quoted.span("value") if is_string and judging.is_secret(name, value) else None
    found = _UNQUOTED.match(plain, at, at + _JUDGED)
    if found is None or link[0].strip() in ("==", "===", "!=") or _is_minified(name, found[1]):
        return None
    start, following = found.start(1), _NEXT_SETTING.search(found[1])
    value = found[1][: following.start()] if following else found[1].rstrip(";,:)]}>") or found[1]
    end = start + len(value)
    if not judging.is_secret(name, found[1] if found[1][0] in "{<[" else value):
        return None
    if kind == "space" and not _is_argument(name, value, is_option):
        return None
    if kind == "sign" and not _is_literal(plain, name, link[0], start, end):
        return None
    rest = _UNQUOTED.match(plain, start) if end == at + _JUDGED else None
    return start, rest.end() if rest else end


def _can_link(kind: str | None, before: str, name: str) -> bool:
    if kind == "pair":
        return bool(_FIELD.search(before))
    if kind == "argument":
        return bool(_CALL.search(before) or re.search(r"(?:^|\.)(?:set|with)[A-Z_]|env\.", name) or "env" in before)
    if kind == "space" and name.lower() == "pass":
        return False
    # The shell's own variable, and a test's verdict.
    return name not in ("PWD", "OLDPWD", "PASS") or (name == "PWD" and before.endswith(";"))


def _is_literal(plain: str, name: str, sign: str, start: int, end: int) -> bool:
    """Without quotes, a settings file and a program look much alike: `password = letmein`, `password = given`."""
    value, ends_line = plain[start:end], _END_OF_LINE.match(plain, end) is not None
    in_call = plain[end : end + 1] in (",", ")")
    if sign == "=" and not in_call and (name.isupper() or name[0] == "-"):
        return not re.match(r"[a-z_][\w.]*[(\[]", value)
    if _is_code(value) or (in_call and value.isidentifier() and judging.secrecy_of(value)):
        return False
    if not re.fullmatch(r"[A-Za-z_]+\d?", value) or judging.is_generated(value):
        return ends_line or sign == "=" or judging.is_distinctive(value)
    is_variable = "_" in value or judging.secrecy_of(value) or re.match(r"(?:self|this)\.", name)
    is_type = ":" in sign and re.fullmatch(r"(?:[A-Z][a-z]+){2,}", value)
    if in_call or ((is_variable or is_type) and not (name.isupper() and ":" in sign)):
        return False
    if sign == "=":
        return True
    # A program has its variable from somewhere.
    nearby = plain[max(start - _NEARBY, 0) : start]
    is_defined = "=" in sign and value in nearby and re.search(rf"\b{value}\b(?: =|[,):]| in )", nearby)
    return (ends_line or judging.is_distinctive(value)) and not is_defined


def _is_minified(name: str, word: str) -> bool:
    """In such code one word runs on through many statements."""
    if name.startswith("this.") or _MINIFIED.search(word):
        return True
    return judging.secrecy_of(name) == "possible" and not name.isupper() and re.search(r"[({]", word) is not None


def _is_code(value: str) -> bool:
    """A call, an index or a member, such as `os.environ[`."""
    found = _CODE.match(value[:200])
    if found is None or re.fullmatch(r"\w+[?!]?", value):
        return False
    return bool(_MEMBER.search(found[0])) or not judging.is_generated(found[0])


def _is_argument(name: str, value: str, is_option: bool) -> bool:
    """After a mere space: `--password letmein`, but not `the --password option`."""
    if is_option:
        is_glued = name.startswith("-p") and not name.startswith(("-pass", "-pw"))
        return not (is_glued or value[0] == "-" or (value.isupper() and value.isalpha()) or value in _PROSE)
    is_setting = "_" in name or name.lower() in ("requirepass", "password")
    return judging.is_distinctive(value) and (is_setting or judging.is_generated(value)) and not _is_code(value)


def _matched(pattern: re.Pattern[str], text: str, at: int) -> int:
    """The end of a match that may be empty."""
    found = pattern.match(text, at)
    return found.end() if found else at
