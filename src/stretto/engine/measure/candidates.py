"""Decides what to benchmark."""

from collections.abc import Sequence

from stretto.engine.measure.timings import ELEMENT_TYPES, Candidate, ElementType, benchmarked_as
from stretto.engine.patterns import Pattern
from stretto.engine.scan.targets import Target

# Rungs are four times apart, in elements, from within the first-level cache to well past the last.
_SMALLEST_RUNG = 4**4
_LARGEST_RUNG = 4**11
_LARGEST_CALIBRATED_RUNG = 4**13
_LARGEST_CHARTED_RUNG = 4**8
_CHARTS = 2


def ladder(pattern: Pattern, element_type: ElementType, largest: int = _LARGEST_RUNG) -> list[Candidate]:
    rungs, elements = [], _SMALLEST_RUNG
    while elements <= largest:
        rungs.append(Candidate(pattern, element_type, pattern.typical_shape(elements)))
        elements *= 4
    return rungs


def for_targets(targets: Sequence[Target]) -> list[Candidate]:
    """Each distinct size once, and a ladder of sizes where it is unknown, in the order of the targets.

    The rungs that only a chart needs come last, where they are the first to go if time is short.
    """
    kinds = dict.fromkeys(
        (target.pattern, benchmarked_as(target.element_type), target.shape) for target in targets if not target.serial
    )
    needed = [
        candidate
        for pattern, element_type, shape in kinds
        for candidate in ([Candidate(pattern, element_type, shape)] if shape else ladder(pattern, element_type))
    ]
    charted = [rung for kind in charted_kinds(targets) for rung in ladder(*kind, _LARGEST_CHARTED_RUNG)]
    return list(dict.fromkeys(needed + charted))


def charted_kinds(targets: Sequence[Target]) -> list[tuple[Pattern, ElementType]]:
    """Those of the targets that matter most."""
    kinds = ((target.pattern, benchmarked_as(target.element_type)) for target in targets if not target.serial)
    return list(dict.fromkeys(kinds))[:_CHARTS]


def for_calibration(largest: int = _LARGEST_CALIBRATED_RUNG) -> list[Candidate]:
    return [rung for pattern in Pattern for kind in ELEMENT_TYPES for rung in ladder(pattern, kind, largest)]
