"""Chooses the backend for one kernel of one size, and words the reason."""

import math
from dataclasses import dataclass
from typing import Literal

from stretto.engine.measure.timings import Candidate, Expert
from stretto.engine.project.settings import Settings
from stretto.engine.routing.costs import Cost, CostTable
from stretto.engine.routing.selector import PUBLISHED_THRESHOLDS, Backend, BackendSelector
from stretto.engine.units import counted, duration

Basis = Literal["measured", "learned", "rule"]

# Bound by memory, SIMD and scalar code tie. Without this margin noise would flip the choice from run to run.
_TIE = 1.10
_NAMES = {Backend.SCALAR: "scalar", Backend.SIMD: "SIMD", Backend.GPU: "the GPU"}
_SELECTOR = BackendSelector()


@dataclass(frozen=True, slots=True)
class Choice:
    backend: Backend
    basis: Basis
    reasons: tuple[str, ...]
    costs: tuple[Cost, ...]


@dataclass(frozen=True, slots=True)
class _Verdict:
    passes: bool
    reason: str


class Policy:
    """Takes the first backend of the list that is enabled, present and at or past its threshold."""

    def __init__(self, settings: Settings, costs: CostTable, has_gpu: bool) -> None:
        self._settings, self._costs, self._has_gpu = settings, costs, has_gpu

    def unavailable(self, backend: Backend) -> str | None:
        """Why a backend cannot be used at any size."""
        if backend is Backend.SIMD and not self._settings.enable_simd:
            return "SIMD is disabled"
        if backend is Backend.GPU and not self._settings.enable_gpu:
            return "the GPU is not enabled"
        if backend is Backend.GPU and not self._has_gpu:
            return "there is no GPU"
        if backend is not Backend.SCALAR and backend not in self._settings.backends:
            return f"{_NAMES[backend]} is not in `backends`"
        return None

    def choose(self, candidate: Candidate, calls: int) -> Choice:
        costs = self._costs.costs(candidate, calls)
        # From the end of the list, since a backend's crossover is with whichever would run in its place.
        backend = Backend.SCALAR
        reasons: tuple[str, ...] = ()
        for earlier in reversed(self._settings.backends):
            if earlier is Backend.SCALAR:
                is_passed_over = backend is not Backend.SCALAR
                backend, reasons = earlier, ("scalar comes first in `backends`",) if is_passed_over else ()
                continue
            verdict = self._judge(earlier, backend, candidate, calls, costs)
            backend, reasons = (earlier, (verdict.reason,)) if verdict.passes else (backend, (*reasons, verdict.reason))
        shown = tuple(cost for cost in costs.values() if cost.expert is not Expert.GPU or self._settings.enable_gpu)
        return Choice(backend, "measured" if shown else "rule", reasons, shown)

    def _judge(
        self, backend: Backend, rival: Backend, candidate: Candidate, calls: int, costs: dict[Expert, Cost]
    ) -> _Verdict:
        if reason := self.unavailable(backend):
            return _Verdict(False, reason)
        elements = candidate.pattern.elements(candidate.shape)
        if backend is Backend.SIMD and elements < self._settings.cpu_threshold:
            return _Verdict(False, f"a size of {elements:,} is under cpu_threshold ({self._settings.cpu_threshold:,})")
        if backend is Backend.GPU and (side := math.isqrt(elements)) < self._settings.gpu_threshold:
            return _Verdict(False, f"a dimension of {side:,} is under gpu_threshold ({self._settings.gpu_threshold:,})")
        own, other = _cost_of(backend, costs), _cost_of(rival, costs)
        if own is None:
            if costs:
                return _Verdict(False, f"{_NAMES[backend]} was not timed, or failed its check")
            return _by_rule(backend, candidate, elements)
        if other is None:
            if backend is Backend.GPU:
                return _by_rule(backend, candidate, elements)
            return _Verdict(True, f"SIMD takes {_shown(own)} and is past cpu_threshold; {_NAMES[rival]} was not timed")
        passes = own.seconds <= other.seconds * (_TIE if backend is Backend.SIMD and rival is Backend.SCALAR else 1)
        reason = f"{_NAMES[backend]} takes {_shown(own)} against {_shown(other)} for {_NAMES[rival]}"
        if Backend.GPU in (backend, rival):
            startup = duration(self._costs.startup_seconds)
            reason += f", counting transfers and a start-up of {startup} over {counted(calls, 'call')}"
        return _Verdict(passes, reason)


def _cost_of(backend: Backend, costs: dict[Expert, Cost]) -> Cost | None:
    if backend is Backend.SIMD and Expert.SIMD not in costs and Expert.SCALAR not in costs:
        return costs.get(Expert.NUMPY)
    return costs.get(Expert(backend.value))


def _shown(cost: Cost) -> str:
    notes = [note for note in (cost.source, cost.expert.value) if note not in ("measured", "scalar", "simd", "gpu")]
    return duration(cost.seconds) + (f" ({', '.join(notes)})" if notes else "")


def _by_rule(backend: Backend, candidate: Candidate, elements: int) -> _Verdict:
    name, complexity = _NAMES[backend], candidate.pattern.complexity
    threshold = PUBLISHED_THRESHOLDS[complexity].get(backend)
    if threshold is None:
        return _Verdict(False, f"{complexity} complexity never goes to {name}")
    if elements < threshold:
        return _Verdict(False, f"a size of {elements:,} is under the published threshold for {name} ({threshold:,})")
    if backend is Backend.GPU and _SELECTOR.select_backend(candidate.data_bytes, candidate.flops) is not Backend.GPU:
        return _Verdict(False, "on the GPU, computing would not take 5 times as long as transferring")
    passed = " and the 5x rule" if backend is Backend.GPU else ""
    return _Verdict(True, f"a size of {elements:,} is past the published threshold for {name} ({threshold:,}){passed}")
