from dataclasses import fields

import pytest

from ctxproxy.config import READERS, Settings, load_settings, unknown_variables
from ctxproxy.config.values import NO_LIMIT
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
    settings = load("guard = 100\nbloat_tokens = 200", CTXPROXY_GUARD="300", CTXPROXY_BLOAT_TOKENS="")
    assert (settings.guard, settings.bloat_tokens) == (300, 200)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("bloat_token = 5", "there is no setting 'bloat_token'. Did you mean 'bloat_tokens'?"),
        ("KEEP-DAYS = 5", "there is no setting 'KEEP-DAYS'. Did you mean 'keep_days'?"),
        ('guard = "big"', "guard must be a number of tokens"),
        ("guard = 20", "guard cannot be as small as 20"),
        ("max_store_bytes = 5", "max_store_bytes cannot be as small as 5"),
        ("max_file_bytes = 20", "max_file_bytes cannot be as small as 20"),
        ("max_store_bytes = true", "max_store_bytes must be a number of bytes"),
        ('max_store_bytes = "1,5GB"', "max_store_bytes must be a number of bytes"),
        ('max_files = "200.000"', "max_files must be a whole number"),
        ('keep_days = "1m"', "keep_days must be a number of days"),
        ('keep_days = "0,500"', "keep_days must be a number of days"),
        ('exclude = ["keys\\new"]', "exclude has 'keys\\new', in which a backslash made a control character"),
        ('exclude = ["$PWD/private"]', "exclude has $PWD/private, but patterns start at the workspace"),
        ('fork_copy = "*.{pem,key}"', "fork_copy has *.{pem,key}, but takes neither ! nor braces"),
        ('telegram_api = "tg.test"', "telegram_api must be a URL"),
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


def test_every_setting_can_be_set():
    assert {each.name for each in fields(Settings)} == {"home", *READERS}


@pytest.mark.parametrize(
    ("name", "written", "meant"),
    [
        *((name, "0", NO_LIMIT) for name in ("keep_days", "keep_turns", "max_store_bytes", "bloat_tokens")),
        *((name, "false", NO_LIMIT) for name in ("keep_days", "max_files", "max_total_bytes")),
        *((name, "0", 0) for name in ("guard", "window_alert_share", "max_ignored_bytes", "max_ignored_file_bytes")),
        ("max_file_bytes", "0", 900_000_000),
        ("max_file_bytes", '"2 GB"', 900_000_000),
        ("guard", "1", 10_000),
        ("guard", "true", 10_000),
        ("guard", '"Off"', 0),
        ("guard", '"20k"', 20_000),
        ("bloat_tokens", '"20,000"', 20_000),
        ("max_store_bytes", '"5GB"', 5_000_000_000),
        ("max_store_bytes", '"1.5 GiB"', 1_610_612_736),
        ("max_store_bytes", "5e9", 5_000_000_000),
        ("keep_days", '"2w"', 14),
        ("keep_days", "0.5", 0.5),
        ("snapshot_wait_seconds", '"500ms"', 0.5),
        ("window_alert_share", '"75%"', 0.75),
        ("chat_commands", "0", False),
        ("terminal_notify", '"no"', False),
        ("exclude", '"*.{pem,key},$HOME/app/a"', ("*.{pem,key}", "~/app/a")),
        ("exclude", '"private/"', ("private/",)),
        ("exclude", '"a, [Bb]uild"', ("a", "[Bb]uild")),
        ("exclude", '["/tmp/cache", " *~", "~$*.docx"]', ("/tmp/cache", "*~", "~$*.docx")),
        ("exclude", r"'private\keys\*.pem'", ("private/keys/*.pem",)),
        ("include", r"'.\config\.env'", ("./config/.env",)),
        ("include", r"'\#notes,*\.db'", (r"\#notes", r"*\.db")),
        ("fork_copy", '[".", "./.env", "/data/", "data/**", "**/a"]', ("*", ".env", "/data", "data/*", "**/a")),
        ("notify", '"mailto://a.test?to=b,c"', ("mailto://a.test?to=b,c",)),
    ],
)
def test_a_value_means_the_same_in_the_file_and_in_a_variable(load, name, written, meant):
    assert getattr(load(f"{name} = {written}"), name) == meant
    assert getattr(load(**{f"CTXPROXY_{name.upper()}": written.strip("\"'")}), name) == meant


def test_a_model_takes_a_price_for_the_one_hour_cache_and_a_window_with_a_unit(load):
    settings = load('[models.mine]\ncache_write_1h = 6\ninput = 0\nwindow = "200k"')
    assert settings.models == {"mine": {"cache_write_1h": 6, "input": 0, "window": 200_000}}


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[models.mine]\ninput = 1\nkeep_days = 0", "'keep_days' is none of them, and other settings go above"),
        ("[models.gpt-5.1]\ninput = 1", '[models."gpt-5.1"]'),
        ("max_store_bytes = 5GB\n", "Correct max_store_bytes"),
    ],
)
def test_a_slip_in_toml_is_explained(load, text, advice):
    with pytest.raises(CtxproxyError) as raised:
        load(text)
    assert advice in str(raised.value)


@pytest.mark.parametrize(
    ("written", "meant"), [("CTXPROXY_GAURD", "GUARD"), ("CTXPROXY_EXCLUDES", "EXCLUDE"), ("ctxproxy_home", "HOME")]
)
def test_a_misspelt_variable_is_refused(load, written, meant):
    with pytest.raises(CtxproxyError, match=f"{written} is no setting. Did you mean CTXPROXY_{meant}"):
        load(**{written: "1"})


def test_the_variables_of_ctxproxy_itself_and_of_other_programs_are_not_refused(load):
    names = ("RUN", "BASE_URL", "WORKSPACE", "VENV", "OUTER_HTTPS_PROXY", "PID", "SERVICE_HOST")
    variables = {f"CTXPROXY_{name}": "1" for name in names}
    assert load(**variables) == load()
    assert unknown_variables(variables) == ["CTXPROXY_PID", "CTXPROXY_SERVICE_HOST"]


def test_limits_that_are_off_leave_files_recorded(live):
    names = ("MAX_FILES", "MAX_FILE_BYTES", "MAX_TOTAL_BYTES", "BLOAT_TOKENS", "KEEP_TURNS")
    live.settings |= {f"CTXPROXY_{name}": "0" for name in names}
    live.writing_turns(live.start(), "a", "b")
    assert "CTXPROXY_SPEED is no setting" in live.ctx("gc", env={"CTXPROXY_SPEED": "9"}).stderr
    assert live.json("alerts") == []
    assert "`bloat_tokens` is 0" in live.ctx("bloat").stdout
    live.ctx("export", live.root / "all.ctx")
    live.ctx("rewind", "2", "--yes")
    assert live.written() == ["a"]
    live.ctx("import", live.root / "all.ctx")
