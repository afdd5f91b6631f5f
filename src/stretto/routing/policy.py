"""Chooses the backend for one kernel of one size, and words the reason."""

import math
from dataclasses import dataclass

from stretto.base.units import counted, duration, rounded
from stretto.measure.experts import BACKENDS, TRUENO, is_on_gpu
from stretto.model.routing import TIE, Basis, Cost, FiveTimesRule
from stretto.model.selector import PUBLISHED_THRESHOLDS, Backend, BackendSelector
from stretto.model.settings import Settings
from stretto.model.targets import SwitchPoint
from stretto.model.timings import Candidate, Expert
from stretto.routing.costs import CostTable, Use

# What a wrong choice may cost, within one standard deviation of the predictions, before it is worth measuring.
_BEARABLE_LOSS = 1.15
_NAMES = {Backend.SCALAR: "scalar", Backend.SIMD: "SIMD", Backend.GPU: "the GPU"}
_SELECTOR = BackendSelector()


@dataclass(frozen=True, slots=True)
class Choice:
    backend: Backend
    expert: Expert | None
    basis: Basis
    reasons: tuple[str, ...]
    costs: tuple[Cost, ...] = ()
    switch_points: tuple[SwitchPoint, ...] = ()
    """If the size is unknown."""
    five_times_rule: FiveTimesRule | None = None


class Policy:
    """Takes the first backend of the list that is enabled, present and at or past its threshold."""

    def __init__(self, settings: Settings, costs: CostTable) -> None:
        self._settings, self._costs = settings, costs

    def unavailable(self, backend: Backend) -> str | None:
        """Why a backend cannot be used at any size."""
        if backend is Backend.SIMD and not self._settings.enable_simd:
            return "SIMD is disabled"
        if backend is Backend.GPU and not self._settings.enable_gpu:
            return "the GPU is not enabled"
        if backend is Backend.GPU and self._costs.gpu is None:
            return "there is no GPU"
        if backend is not Backend.SCALAR and backend not in self._settings.backends:
            return f"{_NAMES[backend]} is not in `backends`"
        return None

    def choose(self, candidate: Candidate, use: Use) -> Choice:
        costs = self._costs.costs(candidate, use)
        # A standard kernel's time on the CPU cannot be set against that of the loop itself.
        is_replaced = any(each.expert is Expert.SCALAR for each in use.own_costs)
        costs = {expert: cost for expert, cost in costs.items() if is_on_gpu(expert) or not is_replaced}
        costs |= {each.expert: each for each in use.own_costs}
        # From the end of the list, since a backend's crossover is with whichever would run in its place.
        backend = Backend.SCALAR
        reasons: tuple[str, ...] = ()
        for earlier in reversed(self._settings.backends):
            if earlier is Backend.SCALAR:
                is_passed_over = backend is not Backend.SCALAR
                backend, reasons = earlier, ("scalar comes first in `backends`",) if is_passed_over else ()
                continue
            passes, reason = self._judge(earlier, backend, candidate, use, costs)
            backend, reasons = (earlier, (reason,)) if passes else (backend, (*reasons, reason))
        shown = tuple(cost for cost in costs.values() if self._settings.enable_gpu or not is_on_gpu(cost.expert))
        own, floor = self._cost_of(backend, costs), self._under_floor(backend, candidate)
        reasons += (f"the learned crossover stands, although {floor}",) if floor else ()
        is_learned = floor is not None or (own is not None and own.source == "learned")
        basis: Basis = "learned" if is_learned else "measured" if shown else "rule"
        return Choice(backend, own.expert if own else None, basis, reasons, shown)

    def in_doubt(self, candidate: Candidate, use: Use) -> list[Expert]:
        """The experts whose predictions are too loose to tell whether the choice is right."""
        choice = self.choose(candidate, use)
        if not choice.costs:
            return [Expert.SIMD]
        chosen = next((cost for cost in choice.costs if cost.expert is choice.expert), None)
        if chosen is None:
            return []
        rivals = [
            cost
            for cost in choice.costs
            if cost is not chosen and cost.expert in BACKENDS and not self._barred(BACKENDS[cost.expert], candidate)
        ]
        close = [
            cost
            for cost in rivals
            if chosen.seconds * math.exp(math.hypot(chosen.doubt, cost.doubt)) > _BEARABLE_LOSS * cost.seconds
        ]
        return [cost.expert for cost in ([chosen, *close] if close else []) if cost.doubt]

    def five_times_rule(self, candidate: Candidate) -> FiveTimesRule | None:
        if not self._settings.enable_gpu:
            return None
        gpu, selector = self._costs.gpu, _SELECTOR
        if self._settings.benchmark and gpu and gpu.bytes_per_second and gpu.flops_per_second:
            selector = BackendSelector(gpu.bytes_per_second, gpu.flops_per_second)
        ratio = candidate.flops / selector.gpu_gflops / (candidate.data_bytes / selector.pcie_bandwidth)
        backend = selector.select_backend(candidate.data_bytes, candidate.flops)
        return FiveTimesRule(backend, rounded(ratio, 3), selector is not _SELECTOR)

    def _under_floor(self, backend: Backend, candidate: Candidate) -> str | None:
        elements = candidate.pattern.elements(candidate.shape)
        if backend is Backend.SIMD and elements < self._settings.cpu_threshold:
            return f"a size of {elements:,} is under cpu_threshold ({self._settings.cpu_threshold:,})"
        if backend is Backend.GPU and (side := math.isqrt(elements)) < self._settings.gpu_threshold:
            return f"a dimension of {side:,} is under gpu_threshold ({self._settings.gpu_threshold:,})"
        return None

    def _barred(self, backend: Backend, candidate: Candidate, *, is_timed: bool = True) -> str | None:
        has_floors = not (is_timed and self._settings.adaptive_thresholds)
        return self.unavailable(backend) or (self._under_floor(backend, candidate) if has_floors else None)

    def _judge(
        self, backend: Backend, rival: Backend, candidate: Candidate, use: Use, costs: dict[Expert, Cost]
    ) -> tuple[bool, str]:
        own, other = self._cost_of(backend, costs), self._cost_of(rival, costs)
        if reason := self._barred(backend, candidate, is_timed=bool(own and other)):
            return False, reason
        if own is None:
            if costs:
                return False, f"{_NAMES[backend]} was not timed, or failed its check"
            return _by_rule(backend, candidate)
        if other is None:
            if backend is Backend.GPU:
                return _by_rule(backend, candidate)
            return True, f"SIMD takes {_shown(own)} and is past cpu_threshold; {_NAMES[rival]} was not timed"
        passes = own.seconds <= other.seconds * (TIE if backend is Backend.SIMD and rival is Backend.SCALAR else 1)
        (winner, won), (loser, lost) = ((backend, own), (rival, other))[:: 1 if passes else -1]
        reason = f"{_NAMES[winner]} takes {_shown(won)} against {_shown(lost)} for {_NAMES[loser]}"
        reason += ", which counts as a tie, and a tie goes to SIMD" * (won.seconds > lost.seconds)
        if Backend.GPU in (backend, rival):
            startup = duration(max(self._costs.startup_seconds(each.expert) for each in (own, other)))
            reason += f", counting transfers and a start-up of {startup} over {counted(use.calls, 'call')}"
        return passes, reason

    def _cost_of(self, backend: Backend, costs: dict[Expert, Cost]) -> Cost | None:
        """That of its fastest expert, unless the user asked for Trueno."""
        own = [cost for expert, cost in costs.items() if BACKENDS.get(expert) is backend]
        if backend is Backend.SIMD and not own and Expert.SCALAR not in costs:
            return costs.get(Expert.NUMPY)
        asked_for = [cost for cost in own if cost.expert in TRUENO and self._settings.trueno == "always"]
        return min(asked_for or own, key=lambda cost: cost.seconds, default=None)


def _shown(cost: Cost) -> str:
    notes = [note for note in (cost.source, cost.expert.value) if note not in ("measured", "scalar", "simd", "gpu")]
    return duration(cost.seconds) + (f" ({', '.join(notes)})" if notes else "")


def _by_rule(backend: Backend, candidate: Candidate) -> tuple[bool, str]:
    elements = candidate.pattern.elements(candidate.shape)
    name, complexity = _NAMES[backend], candidate.pattern.complexity
    threshold = PUBLISHED_THRESHOLDS[complexity].get(backend)
    if threshold is None:
        return False, f"{complexity} complexity never goes to {name}"
    if elements < threshold:
        return False, f"a size of {elements:,} is under the published threshold for {name} ({threshold:,})"
    if backend is Backend.GPU and _SELECTOR.select_backend(candidate.data_bytes, candidate.flops) is not Backend.GPU:
        return False, "on the GPU, computing would not take 5 times as long as transferring"
    passed = " and the 5x rule" if backend is Backend.GPU else ""
    return True, f"a size of {elements:,} is past the published threshold for {name} ({threshold:,}){passed}"
