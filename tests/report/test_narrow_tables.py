from hypothesis import given
from hypothesis import strategies as st

from stretto.report.narrow_tables import breakable, fitted

BREAK = "\N{ZERO WIDTH SPACE}"


def test_a_reason_that_repeats_stands_once_under_the_table():
    rows = [
        {"Where": f"a.rs:{line}", "Function": name, "Rule": "hoist", "Gain": "", "Result": "declined", "Why": why}
        for line, name, why in ((1, "f", "it may panic"), (2, "g", "it may panic"), (3, "h", "no gain"))
    ]
    table, notes = fitted(rows)
    assert list(table[0]) == ["Where", "Function", "Rule", "Result"]
    assert notes == [("hoist in f, hoist in g", "it may panic"), ("hoist in h", "no gain")]


@given(st.text("ab_/:. é", max_size=200), st.integers(6, 50))
def test_breaking_loses_nothing_and_leaves_no_long_word(text, letters):
    broken = breakable(text, letters)
    assert broken.replace(BREAK, "") == text
    assert all(len(word) <= letters for word in broken.replace(BREAK, " ").split())
