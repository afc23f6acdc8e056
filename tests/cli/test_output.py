from hypothesis import example, given
from hypothesis import strategies as st
from rich.cells import cell_len

from ctxproxy.cli import output
from ctxproxy.text.wording import cut, path_end

texts = st.text("ab `日\u0301", max_size=80)
rooms = st.integers(8, 30)


def test_a_wide_character_counts_twice():
    assert (cut("日本語", 5), cut("日本語", 6), path_end("/a/b/c", 4)) == ("日本…", "日本語", "…b/c")


@given(texts, rooms)
def test_what_is_cut_fits(text, room):
    assert cell_len(cut(text, room)) <= room


@given(texts, rooms)
@example("\u0301 aaaaaaaa", 8)
def test_wrapping_loses_nothing_and_overflows_only_for_one_word(text, room):
    lines = output.wrapped(text.strip(), room, 2)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(len(line) <= room or len(line.split()) == 1 or "`" in line for line in lines)


def test_a_command_stays_on_one_line():
    assert output.wrapped("Take it back: ctxproxy rewind a2kc", 30, 2) == ["Take it back:", "  ctxproxy rewind a2kc"]
    assert output.wrapped("Then run `ctxproxy doctor --store`.", 30) == ["Then run", "`ctxproxy doctor --store`."]


def test_a_table_lines_up_cuts_one_column_and_takes_no_markup(capsys):
    rows = [("日本", "1", "[red]:cat:[/red]"), ("a", "200", "x" * 50)]
    output.table(("ID", "N", "TEXT"), rows, right=(1,), flexible=2, room=30)
    assert capsys.readouterr().out.splitlines() == [
        "ID      N  TEXT",
        "日本    1  [red]:cat:[/red]",
        "a     200  xxxxxxxxxxxxxxxxxx…",
    ]
