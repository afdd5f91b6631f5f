"""What inputs are made from: the literals in the changed code, and the values that the workloads gave."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from stretto.side_by_side.items import Item
from stretto.side_by_side.shapes import Shape, Shapes
from stretto.side_by_side.values import Value

_MOST_OF_A_SHAPE, _MOST_OF_A_CALL = 300, 200
_ESCAPE = re.compile(r"\\(?:u\{(\w+)\}|x(\w\w)|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "0": "\0"}
_SHIFT = re.compile(r"\b1\w* ?<< ?(\d\d?)\b")


class Literals:
    def __init__(self, items: Iterable[Item]) -> None:
        numbers: list[int | float] = []
        texts: list[str] = []
        for item in items:
            numbers += [2 ** int(each) for each in _SHIFT.findall(item.code)]
            for token in item.tokens:
                written = (token.text or b"").decode(errors="replace")
                with suppress(ValueError):
                    if token.type == "integer_literal":
                        digits = re.sub(r"_|[iu](?:\d+|size)$", "", written)
                        numbers.append(int(digits) if digits.isdecimal() else int(digits, 0))
                    elif token.type == "float_literal":
                        numbers.append(float(re.sub(r"_|f32$|f64$", "", written)))
                    elif token.type in ("string_literal", "char_literal"):
                        texts.append(_ESCAPE.sub(_unescaped, written.lstrip("bc")[1:-1])[:40])
        self.numbers, self.texts = list(dict.fromkeys(numbers)), list(dict.fromkeys(filter(None, texts)))
        self.integers = [each for each in self.numbers if isinstance(each, int)]


class Stock:
    """Values that have been seen, by their shape."""

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self.values: dict[Shape, list[Value]] = defaultdict(list)

    def add(self, arguments: list[Value], parameters: tuple[Shape, ...]) -> None:
        for argument in zip(arguments, parameters, strict=True):
            for value, shape in islice(self._shapes.walk(*argument), _MOST_OF_A_CALL):
                if len(self.values[shape]) < _MOST_OF_A_SHAPE:
                    self.values[shape].append(value)


def _unescaped(found: re.Match[str]) -> str:
    return chr(int(found[1] or found[2], 16)) if found[3] is None else _ESCAPED.get(found[3], found[3])
