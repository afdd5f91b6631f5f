"""What every edit of a TOML file needs: a check of its meaning, and the file's own line endings back."""

from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from typing import Any

from tomlkit.items import Comment, Table, Whitespace

from stretto.engine.diffs import split_lines
from stretto.engine.documents import Document, parse_toml
from stretto.engine.files import BOM


def plain_text(document: Document) -> str:
    """tomlkit cannot read a byte order mark, and writes LF whatever the file uses."""
    return document.text.removeprefix(BOM).replace("\r\n", "\n")


def first_faithful(document: Document, attempts: Iterable[str], expected: dict[str, Any]) -> str | None:
    """The first edit of its plain text that means what was intended, as the file would be saved.

    TOML has many ways to write one table, and an edit that suits one corrupts another.
    """
    for edited in attempts:
        try:
            if _same_data(parse_toml(edited), expected):
                mark = BOM if document.text.startswith(BOM) else ""
                return mark + _with_line_endings(document.text.removeprefix(BOM), edited)
        except ValueError:
            continue
    return None


def add_keys(table: Any, keys: Mapping[str, Any]) -> None:
    # The comments and blank lines that end a table belong to the next one, so the keys go above them.
    body, trailing = table.value.body if isinstance(table, Table) else [], []
    while body and isinstance(body[-1][1], Comment | Whitespace):
        trailing.append(body.pop())
    table.update(keys)
    if trailing and body and not body[-1][1].as_string().endswith("\n") and "\n" not in body[-1][1].trivia.trail:
        body[-1][1].trivia.trail += "\n"
    body.extend(reversed(trailing))


def _same_data(first: Any, second: Any) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(_same_data(first[key], second[key]) for key in first)
    return repr(first) == repr(second)  # unlike `==`, this holds for `nan`


def _with_line_endings(original: str, edited: str) -> str:
    """Lines that stay keep their own ending, and new ones take the commoner."""
    if "\r\n" not in original:
        return edited
    usual = "\r\n" if 2 * original.count("\r\n") >= original.count("\n") else "\n"
    before, after = split_lines(original), split_lines(edited)
    lines = [line.replace("\n", usual) for line in after]
    matcher = SequenceMatcher(None, [line.replace("\r\n", "\n") for line in before], after, autojunk=False)
    for old, new, count in matcher.get_matching_blocks():
        lines[new : new + count] = before[old : old + count]
    return "".join(lines)
