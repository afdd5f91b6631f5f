"""Gives every target a backend."""

from dataclasses import dataclass, fields
from functools import cache

from stretto.engine.measure.timings import Candidate, MachineProfile, benchmarked_as
from stretto.engine.patterns import Pattern, Shape
from stretto.engine.project.settings import Settings
from stretto.engine.routing.costs import Cost, CostTable
from stretto.engine.routing.policy import Basis, Policy
from stretto.engine.routing.selector import Backend
from stretto.engine.scan.targets import SwitchPoint, Target, recommend

# Where to look for a change of choice: from one element to more than any card holds.
_LARGEST_POWER = 34
# A kernel of unknown size matters only if it is large, so that is what its backend must suit.
_SIZE_THAT_MATTERS = 2**16


@dataclass(frozen=True, slots=True)
class Observation:
    """What a profiled run of the workloads saw of a target."""

    seconds: float
    share: float
    shape: Shape | None


@dataclass(slots=True, kw_only=True)
class RoutedTarget(Target):
    selected: Backend
    basis: Basis
    reason: str
    timings: tuple[Cost, ...]
    observed: Observation | None = None


@dataclass(frozen=True, slots=True)
class _Decision:
    backend: Backend
    basis: Basis
    reason: str
    costs: tuple[Cost, ...] = ()
    switch_points: tuple[SwitchPoint, ...] = ()


def route(targets: list[Target], settings: Settings, machine: MachineProfile) -> list[RoutedTarget]:
    costs = CostTable(machine if settings.benchmark else MachineProfile())
    decide = cache(_Router(Policy(settings, costs, has_gpu=machine.gpu is not None)).decide)
    names = [field.name for field in fields(Target) if field.name != "switch_points"]
    routed = []
    for target in targets:
        decision = _SERIAL if target.serial else decide(target.pattern, target.element_type, target.shape, target.calls)
        routed.append(
            RoutedTarget(
                **{name: getattr(target, name) for name in names},
                switch_points=decision.switch_points,
                selected=decision.backend,
                basis=decision.basis,
                reason=decision.reason,
                timings=decision.costs,
            )
        )
    return routed


_SERIAL = _Decision(
    Backend.SCALAR,
    "rule",
    "Each iteration depends on the one before, or may end the loop, so lanes cannot share the work.",
)


class _Router:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def decide(self, pattern: Pattern, element_type: str | None, shape: Shape | None, calls: int) -> _Decision:
        candidate = Candidate(pattern, benchmarked_as(element_type), shape or pattern.typical_shape(1))
        recommended = recommend(pattern.complexity, pattern.elements(shape) if shape else None)
        ruled_out = [reason for backend in (recommended, Backend.SIMD) if (reason := self._policy.unavailable(backend))]
        if shape is None:
            backend, basis, reasons, points = self._without_size(candidate, calls, recommended)
            costs: tuple[Cost, ...] = ()
        else:
            choice = self._policy.choose(candidate, calls)
            backend, basis, reasons, points, costs = (
                choice.backend,
                choice.basis,
                choice.reasons,
                (),
                choice.costs,
            )
        if basis == "measured" and element_type != candidate.element_type:
            reasons += (f"{element_type or 'its unknown element type'} was timed as {candidate.element_type}",)
        everything = (*reasons, *ruled_out) if backend is not recommended or not reasons else reasons
        reason = "; ".join(dict.fromkeys(everything)) or "scalar comes first in `backends`"
        return _Decision(backend, basis, f"{reason[0].upper()}{reason[1:]}.", costs, points)

    def _without_size(
        self, kind: Candidate, calls: int, recommended: Backend
    ) -> tuple[Backend, Basis, tuple[str, ...], tuple[SwitchPoint, ...]]:
        points = self._switch_points(kind, calls)
        basis = self._policy.choose(kind, calls).basis
        if basis == "rule":
            suits_simd = recommended is not Backend.SCALAR and any(point.backend is Backend.SIMD for point in points)
        else:
            on_cpu = [point for point in points if point.backend is not Backend.GPU]
            last = [point for point in on_cpu if point.from_elements <= _SIZE_THAT_MATTERS][-1:] or on_cpu[:1]
            suits_simd = any(point.backend is Backend.SIMD for point in last)
        changes = ", ".join(f"{point.backend} from {point.from_elements:,}" for point in points[1:])
        choices = (
            f"{points[0].backend} when small, {changes} elements" if changes else f"{points[0].backend} at every size"
        )
        reasons: tuple[str, ...] = (f"the size is unknown, and the choice is {choices}",)
        if any(point.backend is Backend.GPU for point in points):
            reasons += ("the GPU is selected only for a known size, so give a hint",)
        return Backend.SIMD if suits_simd else Backend.SCALAR, basis, reasons, points

    def _switch_points(self, kind: Candidate, calls: int) -> tuple[SwitchPoint, ...]:
        def backend_at(elements: int) -> Backend:
            return self._policy.choose(kind.with_shape(kind.pattern.typical_shape(elements)), calls).backend

        points, low = [SwitchPoint(0, backend_at(1))], 1
        for power in range(1, _LARGEST_POWER + 1):
            while backend_at(high := 2**power) is not points[-1].backend:
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if backend_at(middle) is points[-1].backend else (low, middle)
                points.append(SwitchPoint(high, backend_at(high)))
                low = high
            low = 2**power
        return tuple(points)
