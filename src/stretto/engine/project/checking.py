"""Checks a TOML file against a model, and words each fault with its line and its mend."""

import difflib
import re
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from stretto.engine.documents import Document, KeyPath
from stretto.engine.errors import UsageError

_SHOWN_FAULTS = 10
_WANTED = {
    "bool_type": "Write `true` or `false`, without quotation marks.",
    "int_type": "Write a whole number, without quotation marks.",
    "float_type": "Write a number, without quotation marks.",
    "string_type": "Write text in quotation marks.",
    "list_type": "Write a list in square brackets.",
    "model_type": "Write it as a table.",
    "dict_type": "Write it as a table.",
}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


Model = TypeVar("Model", bound=Section)


def checked(document: Document, model: type[Model]) -> Model:
    try:
        return model.model_validate(document.data)
    except ValidationError as error:
        faults = (_explain(document, model, details) for details in error.errors()[:_SHOWN_FAULTS])
        raise UsageError("\n".join(faults)) from error


def closest(word: Any, choices: list[str], cutoff: float = 0.6) -> str | None:
    matches = difflib.get_close_matches(str(word).lower(), choices, 1, cutoff)
    return matches[0] if matches else None


def _explain(document: Document, model: type[Section], details: ErrorDetails) -> str:
    keys: KeyPath = [key for key in details["loc"] if key != "[key]"]
    names = tuple(key for key in keys if isinstance(key, str))
    name, value = names[-1], details["input"]
    if details["type"] == "extra_forbidden":
        where = f" in [{'.'.join(names[:-1])}]" if names[:-1] else ""
        return document.complaint(keys, f"unknown key `{name}`{where}", _key_mend(model, names))
    if details["type"] == "literal_error":
        choices = re.findall(r"(?!or\b)\b\w+", details["ctx"]["expected"])
        close = "cpu" if value == "scalar" and "cpu" in choices else closest(value, choices)
        mend = (f'Did you mean "{close}"? ' if close else "") + f"The choices are {', '.join(choices)}."
        return document.complaint(keys, f"`{name}` cannot be {value!r}", mend)
    if details["type"] == "value_error":
        cause = details["msg"].removeprefix("Value error, ")
        if not isinstance(value, dict):
            return document.complaint(keys, f"`{name}` cannot be {value!r}", f"{cause[0].upper()}{cause[1:]}.")
        entry = re.sub(r"ies$", "y", name).removesuffix("s") if isinstance(keys[-1], int) else "table"
        problem = f"{entry} {keys[-1] + 1}: {cause}" if isinstance(keys[-1], int) else f"[{'.'.join(names)}]: {cause}"
        return document.complaint((*keys, next(iter(value), "")), problem, f"Correct the {entry} or remove it.")
    mend = _WANTED.get(details["type"], details["msg"].replace("Input", "It") + ".")
    return document.complaint(keys, f"`{name}` cannot be {value!r}", mend)


def _key_mend(model: type[Section], names: tuple[str, ...]) -> str:
    *section, name = names
    sections = dict(_sections(model, ()))
    if homes := [f"[{'.'.join(other)}]" for other, own in sections.items() if other and name in own.model_fields]:
        return f"Did you mean `{name}` under {' or '.join(homes)}?"
    known = list(sections[tuple(section)].model_fields)
    close = closest(name, known)
    return f"Did you mean `{close}`?" if close else f"The keys there are {', '.join(known)}."


def _sections(kind: Any, names: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], type[Section]]]:
    if isinstance(kind, type) and issubclass(kind, Section):
        yield names, kind
        for name, field in kind.model_fields.items():
            yield from _sections(field.annotation, (*names, name))
    for argument in get_args(kind):
        yield from _sections(argument, names)
