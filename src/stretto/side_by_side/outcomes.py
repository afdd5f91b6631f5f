"""Whether two outcomes of one call are the same."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from stretto.model.tolerance import Tolerance
from stretto.side_by_side import values
from stretto.side_by_side.serving import Outcome
from stretto.side_by_side.values import Call, Debugged, Items, Record, Value


class Mismatch(NamedTuple):
    """The first place in which two values differ."""

    steps: tuple[tuple[Value, str | int], ...]
    """From the outside in: an old value, and the field or the index to take of it."""
    old: Value
    new: Value


@dataclass(frozen=True)
class Likeness:
    """A panic equals any other, whatever it says. So does NaN, and 0.0 equals -0.0, as it does for `assert_eq!`."""

    hidden: Callable[[str], frozenset[str]]
    """The fields of a struct that are left out."""
    tolerance: Tolerance | None = None
    ignores_order: bool = False
    """For a function whose lists come in another order each time."""

    def agree(self, call: Call, old: Outcome, new: Outcome) -> bool:
        if old.status != new.status or old.status == "panicked":
            return old.status == new.status
        if old.text != new.text and (old.status != "returned" or self.mismatch(call, old, new)):
            return False
        return self._print_alike(old.stdout, new.stdout) and self._print_alike(old.stderr, new.stderr)

    def mismatch(self, call: Call, old: Outcome, new: Outcome) -> Mismatch | None:
        """Of two calls that returned."""
        before, after = values.read(old.text), values.read(new.text)
        # A sum that cancels keeps the error of its terms.
        leaves = values.leaves_of([call, before]) if self.tolerance else ()
        return self._between(before, after, max((abs(each) for each in leaves if _is_finite_float(each)), default=0.0))

    def _between(self, old: Value, new: Value, scale: float) -> Mismatch | None:
        pairs: list[tuple[str | int, Value, Value]]
        if isinstance(old, Record) and isinstance(new, Record) and old.label == new.label:
            shared = (name for name in old.names if name in new.names and name not in self.hidden(old.label))
            pairs = [(name, old.get(name), new.get(name)) for name in shared]
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            is_unordered = self.ignores_order or isinstance(old, Items) or isinstance(new, Items)
            ordered = [sorted(each, key=_in_any_order) if is_unordered else each for each in (old, new)]
            pairs = list(zip(range(len(old)), ordered[0], ordered[1], strict=True))
            if is_unordered:
                return Mismatch((), old, new) if any(self._between(*each[1:], scale) for each in pairs) else None
        else:
            return None if self._are_alike(old, new, scale) else Mismatch((), old, new)
        for step, before, after in pairs:
            if (found := self._between(before, after, scale)) is not None:
                return found._replace(steps=((old, step), *found.steps))
        return None

    def _are_alike(self, old: Value, new: Value, scale: float) -> bool:
        if isinstance(old, float) and isinstance(new, float):
            allowed = max(self.tolerance.absolute, self.tolerance.relative * scale) if self.tolerance else 0.0
            return old == new or abs(old - new) <= allowed or (math.isnan(old) and math.isnan(new))
        if isinstance(old, str) and isinstance(new, str):
            return self._print_alike(old.encode(), new.encode())
        if isinstance(old, Debugged) and isinstance(new, Debugged):
            return self._print_alike(old.text.encode(), new.text.encode())
        # What only one version can write out, or only by `Debug`, says nothing.
        return old is None or new is None or isinstance(old, Debugged) or isinstance(new, Debugged) or bool(old == new)

    def _print_alike(self, old: bytes, new: bytes) -> bool:
        if self.ignores_order and sorted(old) == sorted(new):
            return True
        return old == new or (
            self.tolerance is not None and self.tolerance.largest_error(old, new)[0] <= self.tolerance.relative
        )


def _is_finite_float(value: Value) -> bool:
    return isinstance(value, float) and math.isfinite(value)


def _in_any_order(value: Value) -> str:
    """A key to sort by, which does not depend on the order of any list in the value."""
    keys = list(map(_in_any_order, values.parts_of(value)))
    if isinstance(value, Record):
        return f"{value.label}({','.join(keys)})"
    return (
        f"[{','.join(sorted(keys))}]"
        if isinstance(value, list)
        else repr(value + 0.0 if isinstance(value, float) else value)
    )
