"""What the trials come to, in the terms of the report."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from stretto.base.units import counted, listed
from stretto.model.beyond import ChangedFunction, Difference
from stretto.side_by_side.inquiry import Trial
from stretto.side_by_side.items import Item
from stretto.side_by_side.pasting import pasted
from stretto.side_by_side.signatures import Signature
from stretto.side_by_side.spelling import Speller


@dataclass(frozen=True)
class Findings:
    signatures: dict[int, Signature]
    name_of: Callable[[Path], str]

    def difference(self, trial: Trial) -> Difference:
        found, function, hunt = trial.found, trial.function, trial.hunt
        assert found is not None
        have_returned = found.old.status == found.new.status == "returned"
        mismatch = hunt.likeness.mismatch(found.call, found.old, found.new) if have_returned else None
        speller = Speller(function.file, hunt.materials.shapes, self.signatures)
        return pasted(function, self.name_of(function.key.path), self.signatures[hunt.number], speller, found, mismatch)

    def of(self, function: Item, trials: list[Trial], obstacle: str | None) -> ChangedFunction:
        """`trials` are those that bear on it."""
        inputs, recorded = sum(each.hunt.compared for each in trials), sum(each.recorded for each in trials)
        blank = ChangedFunction(
            self.name_of(function.key.path), function.line, function.title, "same", "", inputs, recorded
        )
        if counting := [each for each in trials if each.counts]:
            return replace(blank, status="differs", detail=self.difference(counting[0]).summary)
        if others := [each for each in trials if each.found]:
            detail = f"{self.difference(others[0]).summary}, but no caller was seen to be affected"
            return replace(blank, status="same_for_callers", detail=detail)
        if useful := [each for each in trials if each.hunt.returned and not each.hunt.is_blind]:
            return replace(
                blank, detail="; ".join(_remarks(function, useful, obstacle or _why_useless(trials), inputs))
            )
        return replace(blank, status="not_tried", detail=f"it {obstacle or _why_useless(trials)}")


def _why_useless(trials: list[Trial]) -> str:
    if not trials:
        return "did not get its turn in the time that there is"
    return "has a result that cannot be compared" if trials[0].hunt.is_blind else "returned on no input that was made"


def _remarks(function: Item, trials: list[Trial], obstacle: str, inputs: int) -> Iterator[str]:
    own = next((each for each in trials if each.function is function), None)
    sameness, through = f"the same on {counted(inputs, 'input')}", [f"`{each.function.title}`" for each in trials]
    yield (sameness if own else f"{sameness} of {listed(through)}, as it {obstacle}")
    if own and own.hidden:
        yield "it leaves other values in private fields, which no method was seen to show"
    for each in trials:
        yield from [f"the callers of `{each.function.title}` seem to ensure that {each.assumes}"] * bool(each.assumes)
