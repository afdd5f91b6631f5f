"""Each backend's time against size, for the charts that show where one overtakes another."""

from dataclasses import dataclass

from stretto.engine.measure.timings import ElementType, Expert, MachineProfile
from stretto.engine.patterns import Pattern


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


def of_kinds(kinds: list[tuple[Pattern, ElementType]], machine: MachineProfile) -> list[Curve]:
    """Of typical shapes only: a long, thin product has the elements of a square one, and far less work."""
    points: dict[tuple[Pattern, ElementType, Expert], list[Point]] = {
        (*kind, expert): [] for kind in kinds for expert in Expert
    }
    for timing in machine.timings:
        pattern, shape = timing.candidate.pattern, timing.candidate.shape
        key, elements = (pattern, timing.candidate.element_type, timing.expert), pattern.elements(shape)
        if key in points and shape == pattern.typical_shape(elements):
            points[key].append(Point(elements, float(f"{timing.seconds:.4g}"), not timing.is_extrapolated))
    return [Curve(*key, sorted(own, key=lambda each: each.elements)) for key, own in points.items() if len(own) > 1]
