"""Secrets that show what they are: detect-secrets' patterns for each provider's tokens, and those that it lacks.

Only the patterns are used. Nothing calls a plug-in's `verify`, which would send the token to its provider.
"""

import re
from collections.abc import Iterator
from functools import cache

from ctxproxy.sharing.masking.judging import is_generated

_NOT_TOKENS = ("IPPublic", "BasicAuth", "PrivateKey", "Npm", "AzureStorageKey", "Cloudant", "Ibm", "Softlayer")
"""An address is no secret. The rest match what stands around a value, which `places` and `assignments` do."""
_LOOSE = ("Artifactory", "Discord", "Mailchimp", "Twilio", "Jwt")
"""With so short a prefix, they also match inside hashes and base64."""
_MORE = (
    r"sk-(?=[\w-]{0,60}[A-Z\d])[\w-]{20,}",
    r"(?:sk_live|sk_test|rk_live|rk_test|whsec|gsk|hf|npm|gh[pousr]|shp(?:at|ss|ca)|lin_api|sbp)_[A-Za-z0-9]{20,}",
    r"(?:xai|pplx|tvly|nvapi)-[A-Za-z0-9]{20,}",
    r"(?:github_pat_|dckr_pat_|do[por]_v1_|glsa_|sntry[su]_|pypi-AgE|GOCSPX-|xox[abps]-|xapp-|hvs\.)[\w-]{20,}",
    r"AIza[\w-]{35}",
    r"(?:ya29|SG)\.[\w-]{20,}(?:\.[\w-]{20,})*",
    r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
)
_WORD = re.compile(r"[\w.:/+=-]{20,}", re.A)
_REST, _REST_OF_JWT = re.compile(r"[\w-]*", re.A), re.compile(r"(?:\.?[\w-])*+", re.A)
_WINDOW = 600
"""Some patterns take quadratic time, so a long word is searched in windows that overlap by half."""


def spans(text: str) -> Iterator[tuple[int, int]]:
    for word in _WORD.finditer(text):
        done = 0
        for at in range(word.start(), word.end(), _WINDOW // 2):
            for found in _pattern().finditer(text, max(at, done), min(at + _WINDOW, word.end())):
                if found.start() < done or (found["loose"] and not is_generated(found[0])):
                    continue
                rest = (_REST_OF_JWT if found[0].startswith("eyJ") else _REST).match(text, found.end())
                done = rest.end() if rest else found.end()
                yield found.start(), done


@cache
def _pattern() -> re.Pattern[str]:
    # It brings in `requests`, which is slow to import.
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    strict: list[str] = []
    loose: list[str] = []
    plugins: dict[str, type] = get_mapping_from_secret_type_to_class()
    for plugin in plugins.values():
        if issubclass(plugin, RegexBasedDetector) and not plugin.__name__.startswith(_NOT_TOKENS):
            (loose if plugin.__name__.startswith(_LOOSE) else strict).extend(map(_embedded, plugin().denylist))
    at_start = f"(?<![A-Za-z0-9])(?:{'|'.join(_MORE)}|(?P<loose>{'|'.join(loose)}))"
    return re.compile("|".join([at_start, *strict]), re.A)


def _embedded(pattern: re.Pattern[str]) -> str:
    """With its flags, and without the delimiter that Artifactory's patterns start with."""
    flags = "i" * bool(pattern.flags & re.I) + "x" * bool(pattern.flags & re.X)
    source = pattern.pattern.removeprefix(r'(?:\s|=|:|"|^)')
    return f"(?{flags}:{source})" if flags else source
