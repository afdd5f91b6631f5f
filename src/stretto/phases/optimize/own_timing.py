"""The stage that times hot loops as the code that ships, on each backend, and routes them again by that."""

import statistics
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from stretto.base import cache, cancellation, progress
from stretto.base.errors import StrettoError
from stretto.base.files import digest
from stretto.base.units import rounded
from stretto.measure.jobs import Device
from stretto.model import rules
from stretto.model.reports import Report
from stretto.model.routing import Cost, RoutedTarget, Source
from stretto.model.selector import Backend
from stretto.model.timings import Candidate, Expert, benchmarked_as, spread_of
from stretto.offload import stopwatch_runs
from stretto.offload.jobs import ProgramJob, Sender
from stretto.offload.stopwatch_runs import Samples
from stretto.phases.optimize.job import Job
from stretto.phases.optimize.profiling import Profiled, settings_of
from stretto.phases.optimize.usage import with_kernels_for
from stretto.rewrite.choice import Choice
from stretto.rewrite.stopwatches import Stopwatch
from stretto.routing.policy import Policy
from stretto.routing.router import Router
from stretto.routing.stage import Routing
from stretto.rust.exact import tree
from stretto.search.rewritten import Rewritten
from stretto.search.survey import Survey
from stretto.trials import probes, profile
from stretto.trials.observed import key_of
from stretto.trials.testbed import Build

_LEAST_SHARE = 0.05
_ROUNDS, _LONGEST_REPEATED_SECONDS = 3, 2.0


def time_own_code(
    job: Job, profiled: Profiled, routing: Routing, rewritten: Rewritten, send: Sender, report: Report
) -> Report:
    """With `--machine`, the machine is not at hand, and a region's price is all that is known of the loop itself."""
    if profiled.survey is None or not job.settings.benchmark:
        return report
    timing = _OwnTiming(profiled.survey, rewritten, report)
    if timing.targets and job.machine is None:
        stage, deadline = progress.stage("Timing the hot loops on each backend"), settings_of(job).deadline
        # The edits have been judged by now. Without these times, the standard kernels' stand.
        with stage, cancellation.until(deadline), suppress(StrettoError):
            timing.measure(send)
    router = Router(Policy(job.settings, routing.costs))
    return replace(report, targets=[router.rerouted(each, timing.costs_of(each)) for each in report.targets])


class _OwnTiming:
    def __init__(self, survey: Survey, rewritten: Rewritten, report: Report) -> None:
        self._survey, self._rewritten, self._samples = survey, rewritten, Samples()
        self._vectorized, self._offloaded = (with_kernels_for(each, report) for each in (Backend.SIMD, Backend.GPU))
        hot = (
            own for own in report.targets if own.observed and own.observed.shape and own.observed.share >= _LEAST_SHARE
        )
        edited = [*self._vectorized, *self._offloaded]
        self.targets = [
            own for own in hot if not own.serial and (own in edited or rewritten.region_around(key_of(own)))
        ]
        self._slots = {own: slot for slot, own in enumerate([*self.targets, *rewritten.regions], 1)}

    def measure(self, send: Sender) -> None:
        kept, original = self._rewritten.kept, self._rewritten.original
        assert kept is not None and original is not None
        shipped = replace(kept.choice, stopwatches=frozenset(self._stopwatches()))
        scalar = kept.choice.without(each for each in kept.choice.groups if each.rule in rules.NEED_SIMD)
        on_cpu = {Expert.SCALAR: self._built(replace(scalar, offloads=frozenset(), stopwatches=shipped.stopwatches))}
        on_cpu |= dict.fromkeys([Expert.SIMD, *[Expert.THREADS] * bool(shipped.regions)], self._built(shipped))
        wanted: dict[Device, dict[Expert, tuple[Build, str]]] = {"cpu": on_cpu}
        wanted |= {"gpu": {Expert.GPU: on_cpu[Expert.SIMD]}} if self._rewritten.gpu_paths else {}
        testbed, rounds = kept.baseline.testbed, _ROUNDS if kept.baseline.seconds < _LONGEST_REPEATED_SECONDS else 1
        for device, own in wanted.items():
            builds, codes = [build for build, _ in own.values()], {expert: code for expert, (_, code) in own.items()}
            work = partial(stopwatch_runs.timed, codes=codes, rounds=rounds)
            sent = send(f"time-{device}", device, partial(ProgramJob, testbed, builds, work))
            self._samples |= work(testbed, *builds) if sent is None else sent

    def _built(self, choice: Choice) -> tuple[Build, str]:
        """With a name for its code and its workloads."""
        assert self._rewritten.original is not None
        build = profile.built_with_probes(self._rewritten.original, self._survey.sources.contents(choice))
        build = replace(
            build, executables={each: build.executables[each] for each in self._rewritten.original.baseline.behaviours}
        )
        sources = self._survey.sources
        texts = sorted(map(digest, {**sources.originals, **sources.contents(choice)}.values()))
        return build, cache.key_of(texts, [each.config for each in build.executables])

    def _stopwatches(self) -> Iterator[Stopwatch]:
        for target in self.targets:
            item = self._survey.sources.function_at(target)
            if item is not None and (body := probes.body_of(item)) is not None:
                offset = item.file.positions.offset_of(target.line, target.column)
                own = tree.statement_of([each for each in body.walk() if each.start <= offset < each.end][-1])
                yield Stopwatch(target.file, item.number, range(own.start, own.end), self._slots[target])
        for each in self._rewritten.regions:
            yield Stopwatch(each.placement.file, each.placement.function, each.span, self._slots[each])

    def costs_of(self, target: RoutedTarget) -> dict[Expert, Cost]:
        """A region's time is shared out among its targets as the time of its scalar code was."""
        if target not in self.targets or target.shape is None or target.observed is None:
            return {}
        use, region = self._survey.profile.kernels[key_of(target)], self._rewritten.region_around(key_of(target))
        assert use.shape is not None
        if len(use.shape) != len(target.shape):
            return {}
        growth = target.pattern.flops(target.shape) / target.pattern.flops(use.shape)
        beside = [self._survey.profile.kernels.get(each) for each in region.targets] if region else [use]
        share = use.seconds / sum(each.seconds for each in beside if each)
        slots = {Expert.SCALAR: target} | dict.fromkeys([Expert.SIMD] * (target in self._vectorized), target)
        parts = {expert: (self._slots[own], 1.0) for expert, own in slots.items()}
        if region is not None:
            parts |= dict.fromkeys((Expert.THREADS, Expert.GPU), (self._slots[region], share))
        elif target in self._offloaded:
            parts[Expert.GPU] = self._slots[target], 1.0
        costs = {}
        for expert, (slot, part) in parts.items():
            # A small run on the GPU is all start-up, which says nothing of a large one.
            if (samples := self._samples.get(expert, {}).get(slot)) and (growth == 1 or expert is not Expert.GPU):
                seconds = rounded(statistics.median(samples) * part * growth / use.calls, 4)
                source: Source = "measured" if growth == 1 else "extrapolated"
                costs[expert] = Cost(expert, seconds, round(spread_of(samples), 3), source, code="own")
        if region is not None and Expert.GPU not in costs:
            prices = region.placement.costs
            data_bytes = Candidate(target.pattern, benchmarked_as(target.element_type), target.shape).data_bytes
            once = (prices.start * share + data_bytes * prices.byte) / target.calls
            seconds = rounded(region.steps * share * growth / use.calls * prices.step + once, 4)
            costs[Expert.GPU] = Cost(Expert.GPU, seconds, 0.0, "extrapolated", code="own")
        return costs
