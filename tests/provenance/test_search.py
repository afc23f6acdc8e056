"""Which states a bisect tests."""

from ctxproxy.provenance.search import Mends, last_break

NO_HINTS = Mends()


def search(states, mends=NO_HINTS):
    """`states` has + for a pass, - for a failure and ? for a skip. The count includes the run on the last."""
    tried = []

    def test(at):
        assert at not in tried
        tried.append(at)
        return {"+": True, "-": False, "?": None}[states[at]]

    return last_break(len(states) - 1, test, lambda _: mends), len(tried) + 1


def test_one_break_is_found_within_the_bound_wherever_it_is():
    for steps in range(70):
        for bad in range(steps + 1):
            found, runs = search("+" * bad + "-" * (steps + 1 - bad))
            assert found == (bad - 1 if bad else None, bad)
            assert runs <= (9 if steps <= 60 else 10)


def test_a_break_that_was_taken_back_is_never_the_answer():
    for first in range(1, 58, 3):
        for mended in range(first + 1, 60, 2):
            for again in range(mended + 1, 61, 3):
                states = "+" * first + "-" * (mended - first) + "+" * (again - mended) + "-" * (61 - again)
                assert search(states, Mends(taken_back=[mended]))[0] == (again - 1, again)


def test_with_no_hint_a_long_stretch_of_passes_is_still_seen():
    for first in range(30):
        for mended in range(first + 1, 35):
            states = "+" * first + "-" * (mended - first) + "+" * 26 + "-" * (35 - mended)
            assert search(states)[0] == (mended + 25, mended + 26)


def test_skipped_states_are_gone_around():
    assert search("+???+-??---")[0] == (4, 5)
    assert search("++???--")[0] == (1, 5)
    assert search("??---")[0] == (None, 2)
