"""Gives every target a backend."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from functools import cache
from typing import Any

from stretto.model.patterns import Pattern, Shape
from stretto.model.routing import Cost, RoutedTarget, Threshold, in_words
from stretto.model.selector import Backend
from stretto.model.targets import SwitchPoint, Target, recommend
from stretto.model.timings import Candidate, ElementType, Expert, benchmarked_as
from stretto.routing.costs import Use
from stretto.routing.policy import Choice, Policy

# Where to look for a change of choice: from one element to more than any card holds.
_LARGEST_POWER = 34
# A kernel of unknown size matters only if it is large, so that is what its backend must suit.
_SIZE_THAT_MATTERS = 2**16
_AS_IF_LARGE = f"it gets the CPU's best for {_SIZE_THAT_MATTERS:,} elements"


_DEPENDS = "Each iteration depends on the one before, or may end the loop, so lanes cannot share the work"
_SERIAL = Choice(Backend.SCALAR, None, "rule", (_DEPENDS,))


class Router:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def route(self, targets: list[Target]) -> list[RoutedTarget]:
        decide, routed = cache(self._decide), []
        names = [field.name for field in fields(Target) if field.name != "switch_points"]
        for target in targets:
            use = Use(target.calls, target.on_device)
            decision = _SERIAL if target.serial else decide(target.pattern, target.element_type, target.shape, use)
            routed.append(RoutedTarget(**{name: getattr(target, name) for name in names}, **_fields_of(decision)))
        return routed

    def rerouted(self, target: RoutedTarget, own_costs: Mapping[Expert, Cost]) -> RoutedTarget:
        if not own_costs:
            return target
        use = Use(target.calls, target.on_device, tuple(own_costs.values()))
        return replace(target, **_fields_of(self._decide(target.pattern, target.element_type, target.shape, use)))

    def thresholds(self, targets: list[Target]) -> list[Threshold]:
        """For each pattern and type, as the first target of that kind is called."""
        uses: dict[tuple[Pattern, ElementType], Use] = {}
        for target in (each for each in targets if not each.serial):
            uses.setdefault((target.pattern, benchmarked_as(target.element_type)), Use(target.calls, target.on_device))
        return [
            Threshold(*kind, use.calls, self._switch_points(Candidate(*kind, kind[0].typical_shape(1)), use))
            for kind, use in uses.items()
        ]

    def _decide(self, pattern: Pattern, element_type: str | None, shape: Shape | None, use: Use) -> Choice:
        """With all its reasons as one."""
        candidate = Candidate(pattern, benchmarked_as(element_type), shape or pattern.typical_shape(1))
        recommended = recommend(pattern.complexity, pattern.elements(shape) if shape else None)
        ruled_out = [reason for backend in (recommended, Backend.SIMD) if (reason := self._policy.unavailable(backend))]
        choice = self._policy.choose(candidate, use) if shape else self._without_size(candidate, use, recommended)
        reasons, rule = choice.reasons, self._policy.five_times_rule(candidate) if shape else None
        if choice.basis != "rule" and not use.own_costs and element_type != candidate.element_type:
            reasons += (f"{element_type or 'its unknown element type'} was timed as {candidate.element_type}",)
        everything = (*reasons, *ruled_out) if choice.backend is not recommended or not reasons else reasons
        reason = "; ".join(dict.fromkeys(everything)) or "scalar comes first in `backends`"
        if rule is not None and rule.is_measured and (rule.backend is Backend.GPU) == (choice.backend is Backend.GPU):
            reason += f". At the measured rates the 5x rule agrees, with a ratio of {rule.ratio:.2g}"
        return replace(choice, reasons=(f"{reason[0].upper()}{reason[1:]}",), five_times_rule=rule)

    def _without_size(self, kind: Candidate, use: Use, recommended: Backend) -> Choice:
        points = self._switch_points(kind, use)
        basis = self._policy.choose(kind, use).basis
        if basis == "rule":
            suits_simd = recommended is not Backend.SCALAR and any(point.backend is Backend.SIMD for point in points)
        else:
            on_cpu = [point for point in points if point.backend is not Backend.GPU]
            last = [point for point in on_cpu if point.from_elements <= _SIZE_THAT_MATTERS][-1:] or on_cpu[:1]
            suits_simd = any(point.backend is Backend.SIMD for point in last)
        reason = f"the size is unknown, and the choice is {in_words(points)}"
        if points[1:]:
            by_rule = f"{kind.pattern.complexity} complexity {'takes SIMD' if suits_simd else 'stays scalar'}"
            reason += f". Without a size, {by_rule if basis == 'rule' else _AS_IF_LARGE}"
        reasons: tuple[str, ...] = (reason,)
        if any(point.backend is Backend.GPU for point in points):
            reasons += ("the GPU is selected only for a known size, so give a hint",)
        return Choice(Backend.SIMD if suits_simd else Backend.SCALAR, None, basis, reasons, (), points)

    def _switch_points(self, kind: Candidate, use: Use) -> tuple[SwitchPoint, ...]:
        def backend_at(elements: int) -> Backend:
            return self._policy.choose(kind.with_shape(kind.pattern.typical_shape(elements)), use).backend

        points, low = [SwitchPoint(0, backend_at(1))], 1
        for power in range(1, _LARGEST_POWER + 1):
            while backend_at(high := 2**power) is not points[-1].backend:
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if backend_at(middle) is points[-1].backend else (low, middle)
                points.append(SwitchPoint(high, backend_at(high)))
                low = high
            low = 2**power
        return _steadied(points)


def _steadied(points: list[SwitchPoint]) -> tuple[SwitchPoint, ...]:
    """Where two backends are close, noise has them take turns. Each gets one stretch, overruling few sizes."""
    ends = [*(each.from_elements for each in points[1:]), 2**_LARGEST_POWER]
    best: dict[tuple[Backend, ...], tuple[float, tuple[SwitchPoint, ...]]] = {(): (0.0, ())}
    for point, end in zip(points, ends, strict=True):
        width = math.log2(end / max(1, point.from_elements))
        ways = [
            (order, lost + width * (order[-1] is not point.backend), kept)
            for order, (lost, kept) in best.items()
            if order
        ]
        ways += [
            ((*order, point.backend), lost, (*kept, point))
            for order, (lost, kept) in best.items()
            if point.backend not in order
        ]
        best = {order: (lost, kept) for order, lost, kept in sorted(ways, key=lambda each: -each[1])}
    return min(best.values(), key=lambda each: each[0])[1]


def _fields_of(decision: Choice) -> dict[str, Any]:
    return {
        "switch_points": decision.switch_points,
        "selected": decision.backend,
        "expert": decision.expert,
        "basis": decision.basis,
        "reason": f"{decision.reasons[0]}.",
        "timings": decision.costs,
        "five_times_rule": decision.five_times_rule,
    }
