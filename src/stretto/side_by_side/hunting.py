"""Looks for arguments on which two versions of one function differ, makes sure of it, and shrinks them."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from random import Random

from stretto.base import clock
from stretto.side_by_side import values
from stretto.side_by_side.inputs import Draw, Materials, UnbuildableError
from stretto.side_by_side.outcomes import Likeness
from stretto.side_by_side.serving import Limits, Outcome, Server
from stretto.side_by_side.shapes import Shape
from stretto.side_by_side.shrinking import shortened, simpler_calls, weight_of
from stretto.side_by_side.values import Call

_USUAL, _FOR_RECORDED, _TO_BE_SURE = Limits(150, 100_000), Limits(1000, 20_000_000), Limits(5000, 2_000_000_000)
# The new version may do so much more work before it is suspected of never ending.
_LEEWAY = 10
# Runs in fresh processes. A tie that a `HashMap` breaks one way nine times in ten gets past the last once in 40,000.
_GLANCE, _SURE, _SURE_IF_IT_VARIES = 3, 24, 100
_SUSPECTS_OF_A_ROUND, _CANDIDATES, _SHRINKING_SECONDS = 6, 250, 15
_MODEST, _WRAPS_WHEN_SQUARED, _SMALL_WORDS = 10_000, 2**31, 4000
Admits = Callable[[Call, Outcome, Outcome], bool]


@dataclass(frozen=True)
class Counterexample:
    call: Call
    old: Outcome
    new: Outcome
    earlier: Sequence[Call] = ()
    """What has to be called first, as when a cache is wrong."""


@dataclass
class Hunt:
    number: int
    old: Server
    new: Server
    materials: Materials
    likeness: Likeness
    seed: str
    admits: Admits = lambda *_: True
    sorts: bool = False
    log: Path | None = None
    """For the arguments that the new version gives to other functions."""

    compared: int = 0
    returned: int = 0
    """Of those, on how many the old version did not panic."""
    is_blind: bool = False
    """Whether its result cannot be written out."""
    marks: set[int] = field(default_factory=set)
    agreed: list[tuple[Call, Outcome, Outcome]] = field(default_factory=list)
    """Calls whose outcomes count as the same, though they were written differently."""
    _corpus: dict[bytes, Call] = field(default_factory=dict)
    """A call for each way through the two versions."""
    _limits: Limits = _USUAL
    _varies: bool = False
    _may_hang: bool = True

    def on_given(self, calls: list[Call]) -> Counterexample | None:
        usual, self._limits = self._limits, _FOR_RECORDED
        found = self._among(calls)
        self._limits = usual if found is None else self._limits
        small = (each if _is_small(each) else shortened(each, Shape("call"), self.materials.shapes) for each in calls)
        self._corpus |= {b"%d" % place: call for place, call in enumerate(filter(_is_small, small))}
        return found

    def made_up(self, count: int) -> list[Call]:
        return list(self._drawn(Random(self.seed), count))

    def share_that_differs(self, calls: list[Call]) -> float:
        suspects, answered = self._suspects(calls, counts=False)
        return len(suspects) / max(1, len(answered))

    def on_made_up(self, rounds: int, size: int, seconds: float) -> Counterexample | None:
        random, end = Random(self.seed), clock.now() + seconds
        seen: set[str] = set()
        for _ in range(rounds):
            calls = {words: call for call in self._drawn(random, size) if (words := values.words(call)) not in seen}
            seen.update(calls)
            before = self.compared
            if (found := self._among(list(calls.values()))) is not None or clock.now() > end:
                return found
            if self.compared - before < len(calls) / 10:  # it may need that much for any input
                self._limits, size = _USUAL.times(100), min(size, 40)
        return None

    def shrunk(self, found: Counterexample) -> Counterexample:
        """Each step is only glanced at, so the last is made sure of again."""
        best, end, skipped = found, clock.now() + _SHRINKING_SECONDS, 0
        while not found.earlier and clock.now() < end:
            weight = weight_of(best.call)
            if not (
                batch := list(islice(simpler_calls(best.call, self.materials.shapes), skipped, skipped + _CANDIDATES))
            ):
                break
            suspects = self._suspects([each for each in batch if weight_of(each) < weight], counts=False)[0]
            confirmed = (self._confirmed(each, (), _GLANCE) for each in suspects[:_SUSPECTS_OF_A_ROUND])
            smaller = next(filter(None, confirmed), None)
            best, skipped = smaller or best, 0 if smaller else skipped + _CANDIDATES
        return found if best is found else self._confirmed(best.call, (), self._runs_to_be_sure) or found

    @property
    def _runs_to_be_sure(self) -> int:
        return _SURE_IF_IT_VARIES if self._varies else _SURE

    def _drawn(self, random: Random, count: int) -> Iterator[Call]:
        corpus = list(self._corpus.values())
        for _ in range(count):
            draw = Draw(random, self.materials, sorts=self.sorts and random.random() < 0.9)
            with suppress(UnbuildableError):
                yield (
                    draw.variation(random.choice(corpus))
                    if corpus and random.random() < 0.5
                    else draw.call(self.number)
                )

    def _among(self, calls: list[Call]) -> Counterexample | None:
        suspects, history = self._suspects(calls, counts=True)
        for call in suspects[:_SUSPECTS_OF_A_ROUND]:
            if self._confirmed(call, (), _GLANCE) and (found := self._confirmed(call, (), self._runs_to_be_sure)):
                return found
        first = next((place for place, call in enumerate(history) if any(call is each for each in suspects)), 0)
        return self._after_others(history[first], history[:first]) if first and not self._varies else None

    def _suspects(self, calls: list[Call], *, counts: bool) -> tuple[list[Call], list[Call]]:
        """The calls that differ, the smallest first. And all that both versions answered, in their order."""
        before = self.old.answers(calls, self._limits)
        answered = [(call, old) for call, old in zip(calls, before, strict=True) if old.is_answer]
        after = self.new.answers(
            [call for call, _ in answered], self._limits.times(_LEEWAY), log=self.log if counts else None
        )
        suspects, history = [], []
        for (call, old), new in zip(answered, after, strict=True):
            history += [call] * new.is_answer
            if counts and new.is_answer:
                self._count(call, old, new)
            if self._differ(call, old, new):
                suspects.append(call)
        return sorted(suspects, key=weight_of), history

    def _count(self, call: Call, old: Outcome, new: Outcome) -> None:
        self.compared, self.returned = self.compared + 1, self.returned + (old.status != "panicked")
        self.is_blind |= b'"result":null' in old.text
        if (way := b"%b %b %b" % (old.marks, new.marks, old.status.encode())) not in self._corpus:
            self.marks.update(map(int, filter(None, new.marks.split(b","))))
            if _is_small(call):
                self._corpus[way] = call
        if old.status == new.status == "returned" and old.text != new.text and len(self.agreed) < _CANDIDATES:
            self.agreed.append((call, old, new))

    def _differ(self, call: Call, old: Outcome, new: Outcome) -> bool:
        """Running out of time or memory counts only on small numbers, with which the old version was soon done."""
        if old.status == "panicked" and _has_wrapped_size(call):
            return False
        if new.is_answer:
            return not self.likeness.agree(call, old, new) and self.admits(call, old, new)
        is_suspect = new.status == "crashed" or (new.status == "exhausted" and self._may_hang)
        return is_suspect and all(map(_is_modest, values.leaves_of(call))) and self.admits(call, old, new)

    def _confirmed(self, call: Call, earlier: Sequence[Call], runs: int) -> Counterexample | None:
        """The old version must do the same every time, and the new one something else at least every third."""
        calls, limits = [*earlier, call], self._limits
        first, found = self.old.answers(calls, limits)[-1], []
        for run in range(runs if first.is_answer else 0):
            old = self.old.answers(calls, limits)[-1]
            if not self.likeness.agree(call, first, old):
                self._note_that_it_varies(call, first, old)
                return None
            new = self.new.answers(calls, limits.times(_LEEWAY))[-1]
            if new.status == "exhausted" and self._differ(call, old, new):
                if runs > _GLANCE:
                    self._may_hang = self.new.answers(calls, _TO_BE_SURE, 120)[-1].status == "exhausted"
                return Counterexample(call, old, new, earlier) if self._may_hang else None
            found += [Counterexample(call, old, new, earlier)] * self._differ(call, old, new)
            if run + 1 - len(found) > runs * 2 / 3:
                return None
        return found[0] if found else None

    def _note_that_it_varies(self, call: Call, first: Outcome, second: Outcome) -> None:
        self._varies, in_any_order = True, replace(self.likeness, ignores_order=True)
        if in_any_order.agree(call, first, second):
            self.likeness = in_any_order

    def _after_others(self, call: Call, earlier: list[Call]) -> Counterexample | None:
        if self._confirmed(call, earlier, _GLANCE) is None:
            return None
        size = len(earlier)
        while size := size // 2:
            for start in reversed(range(0, len(earlier), size)[:8]):
                if self._confirmed(call, fewer := earlier[:start] + earlier[start + size :], 1):
                    earlier = fewer
        return self._confirmed(call, earlier, self._runs_to_be_sure)


def _is_small(call: Call) -> bool:
    return len(values.words(call)) < _SMALL_WORDS


def _has_wrapped_size(call: Call) -> bool:
    """A constructor that is given such a number may overflow, and make a struct that is broken from the start."""
    made = [each for each in call.fields if isinstance(each, Call)]
    return any(type(each) is int and abs(each) >= _WRAPS_WHEN_SQUARED for each in values.leaves_of(made))


def _is_modest(leaf: object) -> bool:
    if isinstance(leaf, float):
        return math.isfinite(leaf) and (leaf == 0 or 1 / _MODEST < abs(leaf) < _MODEST)
    return type(leaf) is not int or abs(leaf) <= _MODEST
