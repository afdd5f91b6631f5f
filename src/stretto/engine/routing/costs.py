"""Answers "how long does this take on that backend" from a machine profile."""

import math
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from stretto.engine.measure.timings import Candidate, ElementType, Expert, MachineProfile, Timing
from stretto.engine.patterns import Pattern

Source = Literal["measured", "interpolated", "extrapolated"]


@dataclass(frozen=True, slots=True)
class Cost:
    expert: Expert
    seconds: float
    """Per call. For the GPU, with both transfers and this call's share of the start-up."""
    spread: float
    source: Source


class CostTable:
    def __init__(self, profile: MachineProfile) -> None:
        self.startup_seconds = profile.gpu.startup_seconds if profile.gpu else 0.0
        self._exact = {(timing.candidate, timing.expert): timing for timing in profile.timings}
        self._curves: dict[tuple[Pattern, ElementType, Expert], list[Timing]] = defaultdict(list)
        for timing in sorted(profile.timings, key=lambda timing: timing.candidate.flops):
            self._curves[timing.candidate.pattern, timing.candidate.element_type, timing.expert].append(timing)

    def costs(self, candidate: Candidate, calls: int) -> dict[Expert, Cost]:
        costs = {}
        for expert in Expert:
            if estimate := self._estimate(candidate, expert):
                seconds, spread, source = estimate
                seconds += self.startup_seconds / calls if expert is Expert.GPU else 0
                costs[expert] = Cost(expert, float(f"{seconds:.4g}"), round(spread, 3), source)
        return costs

    def _estimate(self, candidate: Candidate, expert: Expert) -> tuple[float, float, Source] | None:
        if exact := self._exact.get((candidate, expert)):
            return exact.seconds, exact.spread, "extrapolated" if exact.is_extrapolated else "measured"
        curve = self._curves.get((candidate.pattern, candidate.element_type, expert))
        if not curve:
            return None
        flops = candidate.flops
        position = bisect_left(curve, flops, key=lambda timing: timing.candidate.flops)
        if position in (0, len(curve)):
            nearest = curve[0] if position == 0 else curve[-1]
            scale = flops / nearest.candidate.flops
            # A small call on the GPU is all overhead, which does not shrink.
            return (
                nearest.seconds * (max(1, scale) if expert is Expert.GPU else scale),
                nearest.spread,
                "extrapolated",
            )
        below, above = curve[position - 1], curve[position]
        # A straight line between the neighbours, on logarithmic axes.
        share = math.log(flops / below.candidate.flops) / math.log(above.candidate.flops / below.candidate.flops)
        seconds = below.seconds * (above.seconds / below.seconds) ** share
        return (
            seconds,
            max(below.spread, above.spread),
            "extrapolated" if above.is_extrapolated else "interpolated",
        )
