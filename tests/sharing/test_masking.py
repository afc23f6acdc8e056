import json
from base64 import b64encode
from urllib.parse import quote

import pytest

from ctxproxy.sharing.masking import Masker
from tests.sharing.kit import ENV_FILE, PASSWORD, TOKEN
from tests.sharing.spellings import HARMLESS, JUMBLE, SECRETS, WORD, spelled

KEY_LINES = [*(f"{letter}8Kd" * 16 for letter in "ABCD"), "E8Kd=="]
PRIVATE_KEY = "\n".join([f"-----BEGIN PRIVATE {'KEY'}-----", *KEY_LINES, f"-----END PRIVATE {'KEY'}-----"])


@pytest.mark.parametrize(("line", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_only_the_secret_goes_also_from_json_in_a_string(line, secret):
    masker = Masker({})
    text, expected = (spelled(line).replace("@@", each, 1) for each in (secret, "MASKED-SECRET-1"))
    assert masker.text(text) == expected
    assert masker.text(expected) == expected and masker.count == 1
    escaped = json.dumps({"content": f"First\n{text}\nLast"}, ensure_ascii=False)
    assert json.loads(Masker({}).text(escaped)) == {"content": f"First\n{expected}\nLast"}


@pytest.mark.parametrize("line", HARMLESS, ids=range(len(HARMLESS)))
def test_what_only_looks_like_a_secret_stays(line):
    for text in (spelled(line), json.dumps(spelled(line))):
        assert Masker({}).text(text) == text


def test_the_fields_of_a_call_are_judged_by_their_names():
    given = {"password": WORD, "env": [{"name": "API_KEY", "value": WORD}], "command": "echo password: 'a", "b": "'"}
    expected = json.loads(json.dumps(given).replace(WORD, "MASKED-SECRET-1"))
    assert Masker({}).json(given) == expected
    assert json.loads(Masker({}).json({"arguments": json.dumps(given)})["arguments"]) == expected


def test_a_known_secret_is_masked_in_its_usual_encodings():
    masker, secret = Masker({}), 'p@ss/"w0rd'
    masker.add(secret)
    for spelling in (quote(secret, safe=""), json.dumps(secret)[1:-1], b64encode(secret.encode()).decode()):
        assert masker.text(f"({spelling})") == "(MASKED-SECRET-1)"


@pytest.mark.parametrize("text", [f"Use {TOKEN} now", f"postgres://app:{WORD}@db/shop"])
def test_no_cut_leaves_a_part_of_a_secret(text):
    for length in range(len(text)):
        assert Masker({}).text(text).startswith(Masker({}).start(text, length))


def test_what_was_named_once_is_masked_everywhere():
    masker = Masker({"SERVICE_TOKEN": JUMBLE, "EDITOR": "emacs2024"})
    masker.learn([ENV_FILE.encode(), {"password": "x9" * 5}])
    assert masker.text(f"{PASSWORD} {JUMBLE} emacs2024 {'x9' * 5} {PASSWORD}").replace("MASKED-SECRET-", "") == (
        "1 2 emacs2024 3 1"
    )
    assert masker.cut_text(f"echo {PASSWORD[:9]}") == "echo MASKED-SECRET-1"
    assert masker.text(f"{PASSWORD[:4]}… and …{PASSWORD[-4:]}") == "MASKED-SECRET-1… and …MASKED-SECRET-1"


def test_a_private_key_is_one_secret_in_whatever_form():
    masker = Masker({})
    masker.learn(PRIVATE_KEY)
    numbered = "\n".join(f"{at}\t{line}" for at, line in enumerate(PRIVATE_KEY.split("\n")))
    masked = [masker.text(each) for each in (PRIVATE_KEY, numbered, KEY_LINES[2], json.dumps(PRIVATE_KEY))]
    assert not any("8Kd" in each for each in masked) and masker.count == 1
    assert json.loads(masked[-1]) == masked[0]


HOSTILE = ["TOKEN=", "token:", "://a:", "?key=", "PASSWORD='", "login a ", "sk-", "eyJ-", "//", "\\", "mysql ", "a…"]
HOSTILE += [
    "key ",
    "PRIVATE KEY-----",
    "kind: Secret\ndata:\n",
    "  a: kind: Secret data:\n",
    "xoxb-1-",
    "password=a.",
    "a1",
]


@pytest.mark.slow
@pytest.mark.parametrize("piece", HOSTILE)
def test_a_long_run_of_near_misses_is_got_through(piece):
    """A pattern that starts afresh at each would outlast the test's time limit."""
    masker = Masker({})
    masker.add("a1" * 500 + "b")
    assert masker.text(piece * (300_000 // len(piece)) + "(\n\nend").endswith("end")


@pytest.mark.slow
def test_many_secrets_are_each_masked_where_they_stand_alone():
    masker, secrets = Masker({}), [f"{number:x}q7Z{number}xk2" for number in range(20_000)]
    masker.learn("\n".join(f"DB_PASSWORD={each}" for each in secrets))
    assert "q7Z" not in masker.text(" ".join(secrets)) and masker.count == len(secrets)


def test_a_binary_file_keeps_its_length():
    assert Masker({}).file(b"\0\xff " + TOKEN.encode() + b"\0") == b"\0\xff " + b"*" * len(TOKEN) + b"\0"
