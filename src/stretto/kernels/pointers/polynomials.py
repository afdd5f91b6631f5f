"""Integers as sums of products, without wrapping. A symbol is a variable of the lender's, or a loop's position."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

POSITION = "@"
"""How a symbol begins that changes from trip to trip. A position counts from 0."""
_Term = tuple[tuple[str, ...], int]


@dataclass(frozen=True)
class Polynomial:
    terms: tuple[_Term, ...] = ()

    @classmethod
    def of(cls, value: int | str) -> "Polynomial":
        return _summed([((value,), 1) if isinstance(value, str) else ((), value)])

    def __add__(self, other: "Polynomial") -> "Polynomial":
        return _summed([*self.terms, *other.terms])

    def __neg__(self) -> "Polynomial":
        return self * Polynomial.of(-1)

    def __sub__(self, other: "Polynomial") -> "Polynomial":
        return self + -other

    def __mul__(self, other: "Polynomial") -> "Polynomial":
        return _summed((tuple(sorted(a + b)), m * n) for a, m in self.terms for b, n in other.terms)

    @property
    def symbols(self) -> set[str]:
        return {symbol for factors, _ in self.terms for symbol in factors}

    @property
    def positions(self) -> list[str]:
        return sorted(each for each in self.symbols if each.startswith(POSITION))

    @property
    def constant(self) -> int | None:
        return None if self.symbols else sum(count for _, count in self.terms)

    @property
    def first(self) -> "Polynomial":
        """Its value on the first trip of every loop."""
        return _summed(term for term in self.terms if not Polynomial((term,)).positions)

    @property
    def is_straight(self) -> bool:
        """Whether each trip adds the same, so that it is extreme where the loops start or end."""
        return all(sum(each.startswith(POSITION) for each in factors) <= 1 for factors, _ in self.terms)

    @property
    def is_negated(self) -> bool:
        return all(count < 0 for _, count in self.terms)

    @property
    def largest_factor(self) -> int:
        return max((abs(count) for _, count in self.terms), default=0)

    def step(self, position: str) -> "Polynomial":
        own = (term for term in self.terms if position in term[0])
        return _summed((tuple(each for each in factors if each != position), count) for factors, count in own)

    def at(self, position: str, value: "Polynomial") -> "Polynomial":
        return self + self.step(position) * (value - Polynomial.of(position))

    def divided(self, divisor: "Polynomial") -> "Polynomial | None":
        """By a single term, if nothing is left over."""
        if len(divisor.terms) != 1:
            return None
        [(own, size)] = divisor.terms
        found = _summed((tuple((Counter(each) - Counter(own)).elements()), count // size) for each, count in self.terms)
        return found if found * divisor == self else None

    @property
    def checked(self) -> str:
        """As an `i64` in Rust, which gives up where it would overflow."""
        text = ""
        for factors, count in sorted(self.terms, key=lambda term: (term[1] < 0, not term[0])):
            size = abs(count) if text else count
            first, *others = [*factors, *[f"{size}_i64"] * (size != 1 or not factors)]
            product = first + "".join(f".checked_mul({each})?" for each in others)
            text = f"{text}.checked_{'sub' if count < 0 else 'add'}({product})?" if text else product
        return text or "0_i64"


def _summed(terms: Iterable[_Term]) -> Polynomial:
    counts: Counter[tuple[str, ...]] = Counter()
    for factors, count in terms:
        counts[factors] += count
    return Polynomial(tuple(sorted(term for term in counts.items() if term[1])))


ZERO, ONE = Polynomial(), Polynomial.of(1)
