"""Values as Rust code, and as `Debug` prints them."""

import math
import re
import unicodedata

from stretto.side_by_side.values import Char, Debugged, Items, Record, Value

_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\0": r"\0", "\\": "\\\\"}


def scalar(value: Value, float_type: str = "f64") -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f"{float_type}::{'NAN' if math.isnan(value) else 'INFINITY' if value > 0 else 'NEG_INFINITY'}"
    return debugged(value)


def debugged(value: Value) -> str:
    """As derived. The items of a map are shown as pairs."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | Char):
        return _quoted(value, '"') if isinstance(value, str) else _quoted(chr(value), "'")
    if isinstance(value, int | float):
        return re.sub(r"e\+?(-?)0*", r"e\1", repr(value)).replace("nan", "NaN")
    if isinstance(value, list):
        return ("{{{}}}" if isinstance(value, Items) else "[{}]").format(", ".join(map(debugged, value)))
    if isinstance(value, Record):
        return record(value.label.rpartition("::")[2], value.names, list(map(debugged, value.fields)))
    return value.text if isinstance(value, Debugged) else "_"


def record(path: str, names: tuple[str, ...], fields: list[str]) -> str:
    if not names:
        return path or "()"
    if names[0] == "0":
        return f"{path}({', '.join(fields)}{',' * (not path and len(fields) == 1)})"
    return f"{path} {{ {', '.join(f'{name}: {each}' for name, each in zip(names, fields, strict=True))} }}"


def _quoted(text: str, quote: str) -> str:
    def escaped(each: str) -> str:
        if each != " " and (unicodedata.category(each)[0] in "CZ" or unicodedata.category(each) in ("Mn", "Me")):
            return _ESCAPES.get(each, f"\\u{{{ord(each):x}}}")
        return f"\\{each}" if each == quote else _ESCAPES.get(each, each)

    return f"{quote}{''.join(map(escaped, text))}{quote}"
