import json

import pytest

from ctxproxy.actions.sharing.masking import Masker
from tests.actions.sharing.kit import ENV_FILE, PASSWORD, TOKEN

JUMBLE = "q7Zx" * 9
KEY_LINES = [f"{letter}8Kd" * 16 for letter in "ABCD"]
PRIVATE_KEY = "\n".join([f"-----BEGIN PRIVATE {'KEY'}-----", *KEY_LINES, f"-----END PRIVATE {'KEY'}-----"])
SECRETS = [
    *(("key {} here", start + JUMBLE) for start in ("sk-" + "ant-", "gh" + "s_", "xox" + "b-", "gl" + "pat-", "hf_")),
    ("first\n{}", "AK" + "IA" + "Q7ZX" * 4),
    ("?key={}&x", "AI" + "za" + JUMBLE[:35]),
    ("{}", ".".join(["ey" + "J" + JUMBLE] * 3)),
    ("postgres://app:{}@db/shop", "plain"),
    ('curl -H "Authorization: Bearer {}"', JUMBLE),
    ("Authorization: Basic {}", JUMBLE),
    ("export DB_PASSWORD={}\n", "letters-only"),
    ('api_key = "{}"', PASSWORD),
    ("  client_secret: {}\n", PASSWORD),
    ('{{"accessToken": "{}"}}', PASSWORD),
    ("postgres://app:{}@db/shop", "with@sign"),
    ("DB_PASSWORD='{}'", "has three words"),
    ("machine db login me password {}\n", "letters"),
    ("curl -s -u me:{} https://db", "letters"),
    ("/bot123456789:{}/getMe", "AA" + JUMBLE[:33]),
    ("/api/webhooks/123/{}", JUMBLE * 2),
    ("{}", "AGE-SECRET-" + "KEY-1" + JUMBLE.upper() * 2),
    *((f"authorization: {scheme} {{}}", JUMBLE) for scheme in ("token", "bearer")),
    *(
        (template, PASSWORD)
        for template in (
            "mysql --password {} shop",
            "ENV API_KEY {}",
            "<password>{}</password>",
            "Server=db;Pwd={};",
            '{{"auth": "{}"}}',
            "client-key-data: {}",
            "DB_PASS: {}",
            "SECRET_KEY_BASE={}",
            "Cookie: session={}; theme=dark",
            "https://db/x?se=1&sig={}&sp=r",
        )
    ),
]


@pytest.mark.parametrize(("template", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_only_the_secret_goes_also_from_json_in_a_string(template, secret):
    masker, expected = Masker({}), template.format("MASKED-SECRET-1")
    assert masker.text(template.format(secret)) == expected
    assert json.loads(masker.text(json.dumps({"content": template.format(secret)}))) == {"content": expected}
    assert masker.text(expected) == expected and masker.count == 1


@pytest.mark.parametrize(
    "text",
    [
        "token = read_token2(path)",
        "password: settings.db2_password,",
        "API_KEY=$OTHER_KEY_2",
        "API_KEY=getenv('X')",
        "max_tokens: 100000000",
        "a task-queue-with-a-rather-long-name",
        "http://localhost:8080/a@b",
        "secret: SecretManagerClient",
        "Bearer authentication-scheme",
        "the login and password fields are required",
        "--token TOKEN --password $PASSWORD1",
        "PWD=/home/user1/app",
        '{"auth": "^1.2.3", "url": "?key=username"}',
    ],
)
def test_code_is_left_alone(text):
    assert Masker({}).text(text) == text


def test_what_was_named_once_is_masked_everywhere():
    masker = Masker({"SERVICE_TOKEN": JUMBLE, "EDITOR": "emacs2024"})
    masker.learn([ENV_FILE.encode(), {"password": "x9" * 5}])
    assert masker.text(f"{PASSWORD} {JUMBLE} emacs2024 {'x9' * 5} {PASSWORD}").replace("MASKED-SECRET-", "") == (
        "1 2 emacs2024 3 1"
    )
    assert masker.cut_text(f"echo {PASSWORD[:9]}") == "echo MASKED-SECRET-1"


def test_a_private_key_is_one_secret_in_whatever_form():
    masker = Masker({})
    masker.learn(PRIVATE_KEY)
    numbered = "\n".join(f"{at}\t{line}" for at, line in enumerate(PRIVATE_KEY.split("\n")))
    masked = [masker.text(each) for each in (PRIVATE_KEY, numbered, KEY_LINES[2], json.dumps(PRIVATE_KEY))]
    assert not any("8Kd" in each for each in masked) and masker.count == 1
    assert json.loads(masked[-1]) == masked[0]


@pytest.mark.parametrize("piece", ["TOKEN=", "token:", "://a:", "?key=", "PASSWORD='", "login a ", "sk-"])
def test_a_megabyte_of_near_misses_is_got_through(piece):
    """A pattern that starts afresh at each would outlast the test's time limit."""
    assert Masker({}).text(piece * (1_000_000 // len(piece)) + "( end").endswith(" end")


def test_a_binary_file_keeps_its_length():
    assert Masker({}).file(b"\0\xff " + TOKEN.encode() + b"\0") == b"\0\xff " + b"*" * len(TOKEN) + b"\0"
