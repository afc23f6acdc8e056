import pytest

from ctxproxy.config import load_settings
from ctxproxy.errors import CtxproxyError


@pytest.fixture
def load(tmp_path):
    def loaded(text="", **variables):
        (tmp_path / "config.toml").write_bytes(text.encode())
        return load_settings({"CTXPROXY_HOME": str(tmp_path), **variables})

    return loaded


def test_a_file_with_a_byte_order_mark_and_crlf(load):
    settings = load('\ufeffguard = 500\r\ntelegram_chat = -42\r\n[models."a.b"]\r\ninput = 1\r\n')
    assert (settings.guard, settings.telegram_chat, settings.models) == (500, "-42", {"a.b": {"input": 1.0}})


def test_a_variable_wins_over_the_file_unless_it_is_empty(load):
    settings = load("guard = 1\nbloat_tokens = 2", CTXPROXY_GUARD="3", CTXPROXY_BLOAT_TOKENS="")
    assert (settings.guard, settings.bloat_tokens) == (3, 2)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("bloat_token = 5", "there is no setting 'bloat_token'. Did you mean 'bloat_tokens'?"),
        ('guard = "big"', "guard must be a whole number"),
        ("guard = true", "guard must be a whole number"),
        ("keep_days = -1", "keep_days must be a number"),
        ("window_alert_share = 80", "window_alert_share must be a number from 0 to 1"),
        ("[models.mine]\r\ninptu = 1", "models must be a table for each model"),
    ],
)
def test_a_wrong_setting_is_named_with_its_line(load, line, complaint):
    with pytest.raises(CtxproxyError) as raised:
        load(f"\ufeff# guard and the rest\r\nkeep_turns = 5\r\n\r\n{line}\r\n")
    assert f"config.toml, line 4: {complaint}" in str(raised.value)


def test_broken_toml_is_named_with_its_line(load):
    with pytest.raises(CtxproxyError, match=r"config\.toml.*line 2"):
        load("guard = 1\nguard =\n")


@pytest.mark.parametrize(("name", "text"), [("GUARD", "lots"), ("KEEP_DAYS", "inf"), ("TERMINAL_NOTIFY", "maybe")])
def test_a_wrong_variable_is_named(load, name, text):
    with pytest.raises(CtxproxyError, match=f"CTXPROXY_{name} must be"):
        load(**{f"CTXPROXY_{name}": text})


def test_notify_urls_keep_their_own_commas_and_stay_out_of_a_repr(load):
    settings = load(CTXPROXY_NOTIFY="mailto://s3cret@a.test?to=b,c, json://d.test", CTXPROXY_TELEGRAM_TOKEN="s3cret")
    assert settings.notify == ("mailto://s3cret@a.test?to=b,c", "json://d.test")
    assert "s3cret" not in repr(settings)
