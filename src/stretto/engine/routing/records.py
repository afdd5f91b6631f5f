"""What the report says about routing, beside its targets. docs/report.md describes the fields."""

from collections.abc import Sequence
from dataclasses import dataclass

from stretto.engine.measure.timings import ElementType
from stretto.engine.patterns import Pattern
from stretto.engine.routing.selector import Backend
from stretto.engine.scan.targets import SwitchPoint


@dataclass(frozen=True, slots=True)
class FiveTimesRule:
    backend: Backend
    ratio: float
    """Of the time to compute on the GPU to the time to transfer."""
    is_measured: bool


@dataclass(frozen=True)
class Threshold:
    pattern: Pattern
    element_type: ElementType
    calls: int
    switch_points: tuple[SwitchPoint, ...]


@dataclass(frozen=True)
class Benchmarks:
    """Counts of distinct patterns, types and shapes."""

    measured: int = 0
    recalled: int = 0


def in_words(points: Sequence[SwitchPoint]) -> str:
    first, *later = points
    changes = "".join(f", {point.backend} from {point.from_elements:,}" for point in later)
    return f"{first.backend} when small{changes} elements" if later else f"{first.backend} at every size"
