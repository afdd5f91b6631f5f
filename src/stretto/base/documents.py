"""Parses the TOML and JSON files that people edit, and finds the line of any key in them."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli

from stretto.base.errors import StrettoError, located
from stretto.base.files import BOM, read_text

KeyPath = Sequence[str | int]


@dataclass(frozen=True)
class Document:
    path: Path
    text: str
    """Exactly as saved."""
    data: dict[str, Any]
    parse: Callable[[str], Any] = tomli.loads

    def get(self, *keys: str) -> Any:
        return _dig(self.data, keys)

    def line_of(self, keys: KeyPath) -> int:
        """The line of a key, or of the nearest key above it that exists.

        Neither parser keeps positions. So every occurrence of the name gets its offset appended,
        and a second parse shows which one became the key, however the key is written.
        """
        keys = list(keys)
        while keys and (isinstance(keys[-1], int) or _dig(self.data, keys, _ABSENT) is _ABSENT):
            keys.pop()
        if not keys:
            return 1
        text, name = self.text.removeprefix(BOM), re.escape(str(keys[-1]))
        # A number with a suffix would not parse.
        word = rf'(?<="){name}(?=")' if name.isdigit() else rf"(?<![\w-]){name}(?![\w-])"
        try:
            marked = self.parse(re.sub(word, lambda found: f"{found[0]}_{found.start()}", text))
        except ValueError:
            return 1
        offsets = [re.fullmatch(rf"{name}_(\d+)", key) for key in _dig(marked, keys[:-1]) or ()]
        return text.count("\n", 0, min((int(offset[1]) for offset in offsets if offset), default=0)) + 1

    def complaint(self, keys: KeyPath, problem: str, mend: str) -> str:
        return located(self.path, self.line_of(keys), problem, mend)


_ABSENT = object()


def _dig(data: Any, keys: KeyPath, default: object = None) -> Any:
    for key in keys:
        is_there = key in data if isinstance(data, dict) else isinstance(data, list) and key in range(len(data))
        if not is_there:
            return default
        data = data[key]
    return data


def _toml_mend(problem: str, line: str) -> str:
    if "\r" in line.rstrip():
        return "Save the file with LF or CRLF line endings."
    if line.startswith("```"):
        return "Remove the Markdown fence around the TOML."
    if odd := re.search("[\u00a0\u200b\u2018\u2019\u201c\u201d]", line):
        return f"Replace the {unicodedata.name(odd[0]).lower()} on that line with plain ASCII."
    if re.search(r"twice|overwrite|already|redefin", problem, re.IGNORECASE):
        return "Remove or merge the repeated key or table."
    if re.search(r"Illegal character '\\[nr]'|Unterminated string|Expected \"'\"", problem):
        return "Close the string with a quotation mark."
    if "Invalid value" in problem:
        return "Give the key a value: text goes in quotation marks, and `true` and `false` are in lower case."
    return "Correct the TOML on that line or the one before."


def read_toml(path: Path, error_type: type[StrettoError] = StrettoError) -> Document:
    text = read_text(path, error_type)
    try:
        return Document(path, text, tomli.loads(text.removeprefix(BOM)))  # Cargo takes TOML 1.1, and tomllib does not
    except tomli.TOMLDecodeError as error:
        line = min(error.lineno, text.rstrip().count("\n") + 1)
        mend = _toml_mend(error.msg, text.split("\n")[line - 1])
        raise error_type(located(path, line, f"not valid TOML: {error.msg}", mend)) from error
    except RecursionError as error:
        raise error_type(located(path, 1, "its values are nested too deeply", "Flatten them.")) from error


def read_json(
    path: Path, mend: str, error_type: type[StrettoError] = StrettoError, *, is_ours: bool = False
) -> Document:
    text = read_text(path, error_type, is_ours=is_ours)
    try:
        data = json.loads(text.removeprefix(BOM))
    except RecursionError as error:
        raise error_type(located(path, 1, "its values are nested too deeply", mend)) from error
    except ValueError as error:
        problem = f"not valid JSON: {getattr(error, 'msg', error)}"
        raise error_type(located(path, getattr(error, "lineno", 1), problem, mend)) from error
    if not isinstance(data, dict):
        raise error_type(located(path, 1, "expected a JSON object", mend))
    return Document(path, text, data, json.loads)
