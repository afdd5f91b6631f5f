"""Fits a table into the Prefect UI's column, which has 584 px on a screen of 1,280.

The UI neither scrolls a Markdown table nor breaks a long word, so a wide one prints over the panel beside it.
"""

import re
from collections.abc import Sequence

from stretto.base.units import listed

Row = dict[str, str]
_WIDTH_IN_LETTERS, _LETTERS_BETWEEN_COLUMNS, _LETTERS_ON_A_PHONE = 66, 2, 30
_LONGEST_FIGURES, _MOST_COLUMNS_WITH_PROSE, _MOST_COLUMNS_APART = 40, 3, 4
_LONGEST_IN_A_CELL = 22
_NAMING = ("Rule", "Function")
_BREAK, _JOINTS = "\N{ZERO WIDTH SPACE}", "/_:.\N{MULTIPLICATION SIGN}"


def fitted(rows: Sequence[Row]) -> tuple[list[Row], list[tuple[str, str]]]:
    """The table, and as notes the sentences that it has no room for: each once, with the rows that it is about."""
    headings = [each for each in (rows[0] if rows else ()) if any(row[each] for row in rows)]
    has_room = len(headings) <= _MOST_COLUMNS_WITH_PROSE
    prose = [] if has_room else [each for each in headings[1:] if _is_prose(each, rows)]
    notes: dict[str, dict[str, None]] = {}
    for row in rows:
        subject = " in ".join(row[each] for each in _NAMING if row.get(each)) or row[headings[0]]
        if text := " ".join(filter(None, (row[each] for each in prose))):
            notes.setdefault(text, {})[subject] = None
    kept = [each for each in headings if each not in prose]
    if len(kept) > _MOST_COLUMNS_APART and {"Function", "Where"} <= set(kept):  # two long ones share their room
        rows = [row | {"Function": f"{row['Function']} ({row['Where']})"} for row in rows]
        kept.remove("Where")
    letters = _longest_unbroken([[each, *(row[each] for row in rows)] for each in kept])
    table = [{each: breakable(row[each], letters) for each in kept} for row in rows]
    return table, [(breakable(listed(list(about))), breakable(text)) for text, about in notes.items()]


def breakable(text: str, letters: int = _LETTERS_ON_A_PHONE) -> str:
    """A longer word may break at its joints, and a longer piece anywhere. Others stay as they are, to be copied."""
    pieces = re.compile(f"[^{_JOINTS}]{{0,{letters - 1}}}.").findall
    return re.sub(rf"\S{{{letters + 1},}}", lambda word: _BREAK.join(pieces(word[0])), text)


def _is_prose(heading: str, rows: Sequence[Row]) -> bool:
    is_long = any(len(row[heading]) > _LONGEST_FIGURES and " " in row[heading] for row in rows)
    return heading == "Why" or (is_long and heading not in (*_NAMING, "Where"))


def _longest_unbroken(columns: list[list[str]]) -> int:
    needs = [max(len(word) for cell in column for word in cell.split()) for column in columns]
    room = _WIDTH_IN_LETTERS - _LETTERS_BETWEEN_COLUMNS * len(columns)
    return next(
        (most for most in range(_LONGEST_IN_A_CELL, 6, -1) if sum(min(each, most) for each in needs) <= room), 6
    )
