"""Sets and removes keys in the text of `.cargo/config.toml`, and changes nothing else."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array

from stretto.engine.cargo.toml_text import add_keys, first_faithful, plain_text
from stretto.engine.documents import Document
from stretto.engine.errors import StrettoError

Values = Mapping[tuple[str, ...], Any]
"""By the key's path. None removes it, and each table that this leaves empty."""


def with_values(config: Document, values: Values) -> str:
    """An emptied table stays if a comment would go with it."""
    text = plain_text(config)
    for prunes in (True, False):
        expected = copy.deepcopy(config.data)
        for key, value in values.items():
            _put(expected, key, value, prunes)
        if expected == config.data:
            return config.text
        attempts = (
            each for each in _attempts(text, values, prunes) if not prunes or each.count("#") >= text.count("#")
        )
        if (edited := first_faithful(config, attempts, expected)) is not None:
            return edited
    problem = "this cannot be edited without changing something else"
    raise StrettoError(config.complaint(next(iter(values)), problem, "Write it as a table with a header."))


def _attempts(text: str, values: Values, prunes: bool) -> Iterator[str]:
    """A new table goes at the end by hand if tomlkit would put it above dotted keys, which it would then capture."""
    for by_hand in (False, True):
        with suppress(TOMLKitError, ValueError):
            document, added = tomlkit.parse(text), tomlkit.document()
            for key, value in values.items():
                _put(added if by_hand and key[0] not in document else document, key, value, prunes)
                document = tomlkit.parse(document.as_string())  # `add_keys` leaves its positions out of date
            yield "\n".join(filter(None, (document.as_string(), added.as_string())))


def _put(table: Any, key: tuple[str, ...], value: Any, prunes: bool) -> None:
    name, *rest = key
    if rest:
        if name not in table:
            table[name] = {}
        _put(table[name], tuple(rest), value, prunes)
        if prunes and not table[name]:
            del table[name]
    elif value is None:
        table.pop(name, None)
    elif name not in table:
        add_keys(table, {name: value})
    elif isinstance(table[name], Array) and isinstance(value, list):
        _become(table[name], value)
    else:
        table[name] = value


def _become(array: Array, wanted: list[str]) -> None:
    """From its end, so that the comments among the user's entries stay."""
    while list(array) != wanted[: len(array)]:
        array.pop()
    array.extend(wanted[len(array) :])
