from hypothesis import example, given
from hypothesis import strategies as st

from ctxproxy.text.columns import cut, cut_in_front, padded, width_of, wrapped

texts = st.text("ab `日\u0301", max_size=80)
rooms = st.integers(8, 30)


def test_a_character_takes_two_columns_or_one_or_none():
    assert [width_of(each) for each in ("日本", "🙂", "é", "e\u0301")] == [4, 2, 1, 1]
    assert (cut("日本語", 5), cut_in_front("/a/b/c", 4), padded("日", 3, right=True)) == ("日本…", "…b/c", " 日")


@given(texts, rooms)
def test_what_is_cut_and_padded_has_the_width(text, room):
    assert width_of(padded(cut(text, room), room)) == room


@given(texts, rooms, st.booleans())
@example("\u0301 aaaaaaaa", 8, False)
def test_wrapping_loses_nothing_and_overflows_only_for_one_word(text, room, split):
    lines = wrapped(text.strip(), room, 2, split_words=split)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(width_of(line) <= room or (not split and len(line.split()) == 1) for line in lines)


def test_a_command_stays_on_one_line():
    assert wrapped("Take it back: ctxproxy rewind a2kc", 30, 2) == ["Take it back:", "  ctxproxy rewind a2kc"]
    assert wrapped("Then run `ctxproxy doctor --store`.", 30) == ["Then run", "`ctxproxy doctor --store`."]
