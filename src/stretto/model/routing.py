"""What the report says about routing, beside its targets. docs/report.md describes the fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from stretto.model.patterns import Pattern, Shape
from stretto.model.selector import Backend
from stretto.model.targets import SwitchPoint, Target
from stretto.model.timings import ElementType, Expert

Basis = Literal["measured", "learned", "rule"]

Source = Literal["measured", "interpolated", "extrapolated", "learned"]

# Bound by memory, SIMD and scalar code tie. Without this margin noise would flip the choice from run to run.
TIE = 1.10

NOT_REWRITTEN = "only --rewrite changes the code"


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


@dataclass(frozen=True, slots=True)
class Cost:
    expert: Expert
    seconds: float
    """Per call. For the GPU, with its transfers and this call's share of the start-up."""
    spread: float
    source: Source
    doubt: float = 0.0
    code: Literal["own", "standard"] = "standard"
    """The target's as it ships, or a standard kernel of its pattern."""


@dataclass(frozen=True)
class Point:
    elements: int
    seconds: float
    is_measured: bool


@dataclass(frozen=True)
class Curve:
    pattern: Pattern
    element_type: ElementType
    expert: Expert
    points: list[Point]


@dataclass(frozen=True, slots=True)
class Observation:
    """What a profiled run of the workloads saw of a target."""

    seconds: float
    share: float
    shape: Shape | None


@dataclass(frozen=True, slots=True, kw_only=True)
class RoutedTarget(Target):
    selected: Backend
    expert: Expert | None = None
    basis: Basis
    reason: str
    timings: tuple[Cost, ...]
    five_times_rule: FiveTimesRule | None = None
    observed: Observation | None = None
    applied: bool | None = None
    usage: str | None = None
