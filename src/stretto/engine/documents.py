"""Parses the TOML and JSON files that people edit, and finds the line of any key in them."""

import json
import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stretto.engine.errors import StrettoError, located
from stretto.engine.files import BOM, read_text

KeyPath = Sequence[str | int]
_MAX_LOOKUPS = 50


@dataclass(frozen=True)
class Document:
    path: Path
    text: str
    """Exactly as saved."""
    data: dict[str, Any]
    parse: Callable[[str], Any]

    def get(self, *keys: str) -> Any:
        return _dig(self.data, keys)

    def line_of(self, keys: KeyPath) -> int:
        """The line of a key, or of the nearest key above it that exists.

        Neither parser keeps positions. So each occurrence of the name is misspelt in turn,
        until the key vanishes from the data, which is exact for every way of writing a key.
        """
        keys = list(keys)
        while keys and (isinstance(keys[-1], int) or _dig(self.data, keys, _ABSENT) is _ABSENT):
            keys.pop()
        text = self.text.removeprefix(BOM)
        matches = list(re.finditer(rf"(?<![\w-]){re.escape(str(keys[-1]))}(?![\w-])", text)) if keys else []
        for match in matches[:_MAX_LOOKUPS]:
            try:
                changed = self.parse(f"{text[: match.end()]}_{text[match.end() :]}")
            except ValueError:
                continue
            if _dig(changed, [*keys[:-1], f"{keys[-1]}_"], _ABSENT) is not _ABSENT:
                return text.count("\n", 0, match.start()) + 1
        return 1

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


def parse_toml(text: str) -> dict[str, Any]:
    """Raises `_TomlError`, a `ValueError`."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", str(error))
        line = int(place[1]) if place and place[1] else text.rstrip().count("\n") + 1
        strict = _TomlError(str(error)[: place.start() if place else None], line)
    # Cargo takes TOML 1.1, which tomllib refuses and tomlkit reads.
    import tomlkit.exceptions

    try:
        return tomlkit.parse(text).unwrap()
    except tomlkit.exceptions.TOMLKitError as error:
        # tomllib's line is the exact one, unless all that stopped it was an inline table of several lines.
        later = getattr(error, "line", 0)
        if later > strict.line and re.search(r"\{[^}]*$", text.split("\n")[strict.line - 1]):
            raise _TomlError(re.sub(r" at line \d+ col \d+", "", str(error)), later) from error
        raise strict from error


class _TomlError(ValueError):
    def __init__(self, problem: str, line: int) -> None:
        super().__init__(problem)
        self.line = line


def _toml_mend(problem: str) -> str:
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
        return Document(path, text, parse_toml(text.removeprefix(BOM)), parse_toml)
    except _TomlError as error:
        raise error_type(located(path, error.line, f"not valid TOML: {error}", _toml_mend(str(error)))) from error
    except RecursionError as error:
        raise error_type(located(path, 1, "its values are nested too deeply", "Flatten them.")) from error


def read_json(path: Path, mend: str, error_type: type[StrettoError] = StrettoError) -> Document:
    text = read_text(path, error_type)
    try:
        data = json.loads(text.removeprefix(BOM))
    except (ValueError, RecursionError) as error:
        problem = f"not valid JSON: {getattr(error, 'msg', error)}"
        raise error_type(located(path, getattr(error, "lineno", 1), problem, mend)) from error
    if not isinstance(data, dict):
        raise error_type(located(path, 1, "expected a JSON object", mend))
    return Document(path, text, data, json.loads)
