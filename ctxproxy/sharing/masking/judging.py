"""Whether a name announces a secret, and whether a value looks like one."""

import re
from functools import cache, lru_cache
from typing import Literal

MASK = "MASKED-SECRET"

Secrecy = Literal["certain", "possible"]
"""Under a `possible` name, such as `STRIPE_KEY` or `token`, the value has to look like a secret too."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WORD = re.compile(r"[A-Z]+(?![a-zñ])|[A-Z]?[a-zñ]+")
_CERTAIN = re.compile(
    r"(?:^|_)(?:ssh|smtp|redis|require|store)?pass$|_pw$|pass_?(?:phrase|code)$"
    r"|(?:access|secret|signing|encryption|master|license|subscription)_?key$"
    r"|(?:access|auth|api|refresh|bearer|bot|private|secret|session)_?token$"
)
"""Beyond detect-secrets' keywords."""
_POSSIBLE = re.compile(r"(?:token|(?:^|_)(?:keys?|pw|pat|psk|auth|authorization|credentials?|creds|salt|pepper))$")
_ABOUT_A_SECRET = _set(
    "file files path dir url uri endpoint host port name names id ids arn ref type kind length len size count min max"
    " limit ttl timeout expiry expires expiration lifetime age days seconds at field label placeholder hint prompt"
    " message error text title header prefix env var policy pattern regex format algorithm method mode provider"
    " required enabled reset strength usage version user username email domain manager command helper stdin input"
    " authentication encoder validator validators hasher hashers rate through scope scopes changed selector"
)
"""Words that, after a word for a secret, make the name harmless, as in `PASSWORD_FILE`."""
_OF_DATA = _set(
    "sort primary foreign partition hash range row cache public pub publishable idempotency unique index lookup group"
    " routing object storage translation hot map dedup page next continuation sync cancellation eos bos pad unk"
    " first second render has is use show"
)
"""Words that do so from just before it, as in `SORT_KEY`."""
_NO_VALUE = _set(
    "true false yes no on off none null nil undefined required optional string str text int bool boolean bytes any"
    " number float object include omit inherit same-origin redacted hidden todo unset empty"
)
_COMMONPLACE = _set(
    "password passwd secret changeme change-me change_me example default development production staging testing"
    " localhost postgres postgresql mariadb mongodb rabbitmq keycloak grafana elastic minioadmin docker disabled"
    " enabled 123456 12345678 placeholder"
)
_PLACEHOLDER = re.compile(
    r"\$[{(]|\$(?:[A-Z_][A-Z\d_]*|[a-z_][a-z_.]*\d?|[a-z]+(?:[A-Z][a-z]+)+|\d)$|\{\{|#\{|<%|<.*>$|<[A-Za-z_-]+$|\{.*\}$|\{\w*\}|%\w+%$|%[s(]"
    r"|(?:~|\.\.?|/[a-z]+)/[\w./-]*$|[*xX.•…_-]+$|(?i:your[-_ ])|\[[A-Za-z ]+\]$|[A-Z]+\d?(?:_[A-Z]+\d?|_\d)+$"
    r"|[\^~>=]*\d+\.\d+\.\d+$|\w{2,12}://|" + MASK
)
"""A variable, a template, a path, a version or a URL. The password in a URL has a rule of its own."""
_RUN = re.compile(r"[A-Za-z0-9]{12,}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_LONGEST_JUDGED = 500


@cache
def keywords() -> str:
    """detect-secrets' names for a secret, as a pattern."""
    from detect_secrets.plugins.keyword import DENYLIST

    return "|".join(DENYLIST)


@lru_cache(maxsize=4096)
def secrecy_of(name: str) -> Secrecy | None:
    words = [word.lower() for word in _WORD.findall(name[-100:])]
    found: Secrecy | None = None
    # From the end, since `DB_PASSWORD_PROD` is a password and `DB_PASSWORD_FILE` is not.
    for end in range(len(words), 0, -1):
        start = "_".join(words[max(end - 2, 0) : end])
        if words[end - 1] in _ABOUT_A_SECRET or (
            end > 1 and words[end - 2] in _OF_DATA and _secrecy_of_ending(words[end - 1])
        ):
            break
        if (secrecy := _secrecy_of_ending(start)) == "certain":
            return secrecy
        found = found or secrecy
    return "certain" if found and name.isupper() and len(words) > 1 and words[-1] == "token" else found


def _secrecy_of_ending(words: str) -> Secrecy | None:
    if re.search(f"(?:{keywords()})$", words) or _CERTAIN.search(words):
        return "certain"
    return "possible" if _POSSIBLE.search(words) else None


def is_secret(name: str, value: str) -> bool:
    """For a value that is known to be a literal, and not code."""
    secrecy, value = secrecy_of(name), value[:_LONGEST_JUDGED]
    if secrecy is None or is_placeholder(value):
        return False
    if secrecy == "possible":
        # A bare `key` is usually a map's.
        is_bare = name.lower() in ("key", "keys")
        return " " not in value and (is_generated(value) or (not is_bare and _is_mixed(value)))
    last_word = _WORD.findall(name)[-1].lower()
    is_label = last_word in value.lower().split() and (" " in value or value.lower() == name.lower())
    return not is_label


def is_placeholder(value: str) -> bool:
    return len(value) < 3 or value.lower() in _NO_VALUE or bool(_PLACEHOLDER.match(value))


def is_commonplace(value: str) -> bool:
    """Masked everywhere, it would take ordinary words and numbers with it."""
    return len(value) < 6 or value.lower() in _COMMONPLACE


def is_distinctive(value: str) -> bool:
    """Unlike a word or a name, which may stand in other places for other things."""
    has_letters = re.search(r"[A-Za-z]", value) is not None
    is_odd = re.search(r"\d|[!@#%^&*]", value) is not None
    return len(value) >= 8 and has_letters and (is_odd or is_generated(value))


def is_generated(value: str) -> bool:
    """As a machine makes them: no person names a host, a model or a bucket so."""
    value = value[:_LONGEST_JUDGED]
    return bool(_UUID.search(value)) or any(map(_is_jumbled, _RUN.findall(value)))


def _is_jumbled(run: str) -> bool:
    return len(re.findall(r"\d[A-Za-z]", run)) >= 2 or len(re.findall(r"[a-z][A-Z]", run)) > max(len(run) / 5, 3)


def _is_mixed(value: str) -> bool:
    """Letters and digits, and no name such as `user_2024` or `feature.v2`."""
    is_name = re.fullmatch(r"(?:[a-z]+\d?|\d+)(?:[_.:/-](?:[a-z]+\d?|\d+)){1,20}", value) and len(value) < 20
    is_code = re.search(r"[/:{}\[\]]|^(?:[A-Z][a-z]+\d?){2,}$", value)
    return is_distinctive(value) and not (is_name or is_code)
