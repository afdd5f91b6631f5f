"""Draws numbers, characters and strings for one call. They are often equal or next to those drawn before."""

import math
from random import Random

from stretto.side_by_side.shapes import Shape
from stretto.side_by_side.stock import Literals
from stretto.side_by_side.values import Char, Value

_ALPHABETS = (
    *("ab", "abc", "ab ", "aAbB", "01", "0123456789", "0123456789.-+ ", "abcdefghijklmnopqrstuvwxyz", "aeiouybcdst "),
    *("abzABZ019 _-.,", "ab \t\r\n", "ab,;:'\"()!?/\\", "".join(map(chr, range(32, 127)))),
)
# Of two to four bytes, with cases that change their length, and spaces, digits and marks that ASCII lacks.
_UNUSUAL = "\u00e9\u00c9\u00df\u00f1\u0130\u03a3\u0436\u0416\u65e5\U0001f600\u00a0\u2003\u0663\u0301\0\x7f\x0b"
_EDGES_OF_ASCII = "/09:@AZ[`az{"
_POWERS = (7, 8, 15, 16, 24, 31, 32, 53, 63, 64)
_LARGEST_F32 = 3.4e38
_WILD_FLOATS = (math.nan, math.inf, -math.inf, -0.0, 1e-30, 1e30, -1e30, 1e-9, 1e9, 2.0**24 + 1, 0.1 + 0.2)


class Scalars:
    def __init__(self, random: Random, literals: Literals, sizes: list[int], *, is_tame: bool) -> None:
        """A tame float is a small multiple of a quarter, so that its sums are exact in any order."""
        self._random, self._literals, self._is_tame = random, literals, is_tame
        self.sizes = sizes
        """Of the call's lists."""
        self._is_wild = random.random() < 0.3
        self._is_signed = random.random() < 0.6
        self._spread = random.choice((2, 4, 4, 10, 10, 100, 1000, 100_000))
        self._alphabet = random.choice(_ALPHABETS)
        if literals.texts and random.random() < 0.35:
            self._alphabet = "".join(random.choices(literals.texts, k=4)) + self._alphabet[:2]
        self.numbers: list[int | float] = []
        self.texts: list[str] = []

    def note(self, value: Value) -> None:
        if isinstance(value, str):
            self.texts.append(value[:200])
        elif isinstance(value, int | float) and math.isfinite(value):
            self.numbers.append(value)

    def drawn(self, shape: Shape, *, is_alone: bool) -> Value:
        """An integer that is in no list is often a size or an index."""
        value: Value
        match shape.kind:
            case "int":
                value = clamped(self._integer(shape, is_alone), shape)
            case "float":
                value = fitted(self._float(), shape)
            case "char":
                value = Char(ord(self.character()))
            case "bool":
                return self._random.random() < 0.5
            case _:
                value = self._text()
        self.note(value)
        return value

    def character(self) -> str:
        pick, roll = self._random.choice, self._random.random()
        if self._is_wild and roll < 0.3:
            return pick(_UNUSUAL + _EDGES_OF_ASCII)
        return pick(pick(self.texts) or "a") if self.texts and roll > 0.7 else pick(self._alphabet)

    def edited(self, text: str) -> str:
        random = self._random
        start = random.choice((0, len(text), random.randint(0, len(text)), random.randint(0, len(text))))
        end = min(len(text), start + random.choice((0, 1, 1, 2, random.randint(0, len(text)))))
        piece = text[start:end]
        others = self._literals.texts or [" "]
        new = ("", self.character(), self.character(), piece * 2, piece.swapcase(), piece[::-1], random.choice(others))
        return piece if random.random() < 0.1 else text[:start] + random.choice(new) + text[end:]

    def _integer(self, shape: Shape, is_alone: bool) -> int:
        random, roll = self._random, self._random.random()
        step = random.choice((0, 0, 0, 1, -1))
        if self._is_wild and random.random() < 0.3:
            power = random.choice((2 ** random.choice(_POWERS), 10 ** random.randint(1, 18)))
            return random.choice((*shape.limits, power, -power, random.randint(*shape.limits))) + step
        if shape.name == "u8" and not is_alone and self._spread > 4:
            return random.randrange(256) if self._spread > 100 else ord(self.character()) % 256
        if roll < 0.2 and self.numbers:
            return int(random.choice(self.numbers)) + step
        if roll < 0.32 and self._literals.integers:
            return random.choice(self._literals.integers) * random.choice((1, 1, 1, 2, random.randint(-3, 12))) + step
        if roll < 0.75 and shape.name == "usize":
            size = random.choice(self.sizes)
            return size if is_alone and random.random() < 0.5 else random.randrange(size or 1)
        return random.randint(-self._spread if self._is_signed and shape.name[0] == "i" else 0, self._spread)

    def _float(self) -> float:
        random, roll = self._random, self._random.random()
        if self._is_tame:
            return random.randint(-32 * self._is_signed, 32) / 4
        if self._is_wild and random.random() < 0.2:
            return random.choice(_WILD_FLOATS)
        if roll < 0.2 and self.numbers:
            return float(random.choice(self.numbers))
        if roll < 0.3 and self._literals.numbers:
            return float(random.choice(self._literals.numbers)) * random.choice((1, 1, 1, -1))
        least = -self._spread * self._is_signed
        if self._spread <= 4 or roll < 0.5:
            return random.randint(least, self._spread) / random.choice((1, 1, 1, 2, 4))
        return round(random.uniform(least, self._spread) / 10, random.choice((1, 2, 6)))

    def _text(self) -> str:
        random, roll = self._random, self._random.random()
        if roll < 0.3 and self.texts:
            text = random.choice(self.texts)
            return text if roll < 0.1 else self.edited(text)
        if roll > 0.8 and self._literals.texts:
            pieces = (
                random.choice((random.choice(self._literals.texts), self.character()))
                for _ in range(random.randint(1, 5))
            )
            return random.choice(("", "", " ")).join(pieces)
        length = random.choice((*self.sizes, random.randint(0, 4), random.randint(0, 12)))
        return "".join(self.character() for _ in range(length))


def clamped(number: int, shape: Shape) -> int:
    least, most = shape.limits
    return max(least, min(most, number))


def fitted(number: float, shape: Shape) -> float:
    """To the range of its type, so that it can be written as a literal."""
    if shape.name == "f32" and math.isfinite(number) and abs(number) > _LARGEST_F32:
        return math.copysign(math.inf, number)
    return number
