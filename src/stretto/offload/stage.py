"""Has the program call the GPU or Trueno: for whole loops where it can, and otherwise from single kernels."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from stretto.base import cancellation, progress
from stretto.cargo.dependencies import DependencyError
from stretto.measure.experts import TRUENO, is_on_gpu
from stretto.model import rules
from stretto.model.gpu_paths import GpuPath
from stretto.model.rewrite import Edit
from stretto.model.settings import Settings
from stretto.model.targets import Target
from stretto.model.timings import Expert
from stretto.model.workloads import Speedup
from stretto.offload import checking, regions
from stretto.offload.adoption import Adoption, RefusedError, amend_sandbox
from stretto.offload.planning import Planner, Plans, choice_with, host_of
from stretto.offload.regions import HotLoop
from stretto.offload.requests import Request, requests_for
from stretto.routing.stage import Routing
from stretto.search import explanation
from stretto.search.confirmation import Kept
from stretto.search.rewritten import PlacedRegion, Rewritten
from stretto.search.settings import SearchSettings
from stretto.search.sources import Sources
from stretto.search.survey import Survey
from stretto.trials.baseline import DivergedError
from stretto.trials.observed import key_of

# A workload that only stands in for a larger size may lose a little to what that size needs, such as threads.
_LEAST_SPEED_OF_STAND_IN = 0.8
_GAVE_UP = "on every workload its region gave up, as it does where the rows of a list differ in length"
_SEARCHED = ("rewritten", "already_searched", "no_candidates", "no_gain", "too_noisy")


class Offloading:
    def __init__(self, survey: Survey, routing: Routing, settings: Settings, search: SearchSettings) -> None:
        self._survey, self._routing, self._settings, self._search = survey, routing, settings, search
        self._sources: Sources = survey.sources

    def added_to(self, so_far: Rewritten) -> Rewritten:
        requests = list(requests_for(self._routing.targets, self._routing.costs, self._settings))
        planner = Planner(so_far.kept, self._sources, self._settings, self._search.skipped_rules)
        plans, refusals = planner.plan(requests)
        so_far, loops = self._with_regions(so_far, [each.target for each in plans.values() if each.expert])

        def is_left(request: Request) -> bool:
            return request.expert is None or not any(self._covered_by(each, [request.target]) for each in loops)

        for request, reason in refusals.items():
            so_far = _noted(so_far, request, reason) if is_left(request) else so_far
        plans = {offload: request for offload, request in plans.items() if is_left(request)}
        # One backend's trouble, such as a dependency that cannot be had, is not another's.
        for expert in dict.fromkeys(offload.expert for offload in plans):
            own = {offload: request for offload, request in plans.items() if offload.expert is expert}
            so_far, refusal = self._attempt(so_far, _named(expert), partial(self._offloaded, own))
            for request in dict.fromkeys(own.values()):
                so_far = _noted(so_far, request, refusal)
        return so_far

    def _with_regions(self, so_far: Rewritten, sent: list[Target]) -> tuple[Rewritten, list[HotLoop]]:
        """Gives the loops that became regions. A nest that its own kernel can send is left to that."""
        is_wanted = self._settings.enable_gpu and rules.REGION not in self._search.skipped_rules
        if not is_wanted or self._routing.costs.gpu is None or so_far.record.outcome not in _SEARCHED:
            return so_far, []
        finder = regions.Finder(self._survey, {(each.file, each.line) for each in sent})
        refusal = None
        if finder.loops():
            so_far, refusal = self._attempt(so_far, "loops that stay on the GPU", partial(self._placed, finder))
        found = finder.loops()
        loops = [each for each in found if each.placement]
        kept = "where that pays, all of the loop runs on the GPU, with its data kept there, or on all cores"
        for each in found:
            reason = each.refusal or refusal
            edit = Edit(
                each.key[0], each.lines[0], each.name, rules.REGION, "declined" if reason else "kept", reason or kept
            )
            warning = (
                f"The loop of `{each.name}` does not stay on the GPU: {refusal}."
                if refusal and each.placement
                else None
            )
            so_far = _with_edit(so_far, edit, warning)
        return so_far, [] if refusal else loops

    def _placed(self, finder: regions.Finder, adoption: Adoption) -> Rewritten:
        gpu = self._routing.costs.gpu
        assert gpu is not None
        finder.take_shapes(adoption.original)
        if (timed := self._that_run(finder, adoption)) is None:
            return adoption.so_far
        loops = [each for each in finder.loops() if each.placement]
        fewest = 0 if self._settings.adaptive_thresholds else self._settings.gpu_threshold**2
        priced = dict(regions.priced(loops, timed, gpu, fewest))
        targets = [self._covered_by(each, self._routing.targets) for each in loops]
        paths = [each.gpu_path(own) for each, own in zip(loops, targets, strict=True)]
        placed = [
            PlacedRegion(placement, loop.span, steps, frozenset(map(key_of, own)))
            for loop, (placement, steps), own in zip(loops, priced.items(), targets, strict=True)
        ]
        choice = replace(timed.choice, regions=frozenset(priced))
        return replace(adoption.of(choice, paths, partial(_loss, least=_LEAST_SPEED_OF_STAND_IN)), regions=placed)

    def _that_run(self, finder: regions.Finder, adoption: Adoption) -> Kept | None:
        """A build with regions that have no prices yet. One that always gives up makes way for the loops in it."""
        while loops := {each.placement: each for each in finder.loops() if each.placement}:
            if not all(self._sources.testbed.may_edit(self._sources.files[each.file].manifest) for each in loops):
                raise RefusedError("its manifest is not one that Stretto may edit")
            choice = replace(adoption.before.choice, regions=frozenset(loops))
            written = b"".join(self._sources.contents(choice).values())
            if not all(each.mark.encode() in written for each in loops):
                raise RefusedError("another edit has changed the loop")
            marks, difference = checking.on_threads(built := adoption.checked(choice))
            if difference:
                raise RefusedError(difference)
            if not (idle := [loop for each, loop in loops.items() if each.mark not in marks]):
                return built
            finder.refuse(idle, _GAVE_UP)
        return None

    def _offloaded(self, plans: Plans, adoption: Adoption) -> Rewritten:
        paths = [
            GpuPath(
                each.file,
                request.target.function,
                each.pattern,
                each.element_type,
                each.expert,
                each.mark,
                uses_cublas=each.expert is Expert.GPU and each.is_relaxed,
            )
            for each, request in plans.items()
            if each.expert is not None and is_on_gpu(each.expert)
        ]
        choice = choice_with(adoption.before.choice, plans, self._search.skipped_rules)
        return adoption.of(choice, paths, partial(_shortfall, list(plans.values()), self._settings))

    def _covered_by(self, loop: HotLoop, targets: Iterable[Target]) -> list[Target]:
        return [each for each in targets if loop.holds(host_of(each, self._sources), each.line)]

    def _attempt(
        self, so_far: Rewritten, name: str, add: Callable[[Adoption], Rewritten]
    ) -> tuple[Rewritten, str | None]:
        """With the reason, if it is refused."""
        refusal: str | None = "the budget ran out before it had been checked. Raise --budget"
        with progress.stage(f"Adding {name}"), cancellation.until(self._search.deadline):
            try:
                so_far, refusal = add(Adoption(so_far, self._sources, self._search)), None
            except (RefusedError, DependencyError, DivergedError) as error:
                refusal, *warnings = map(str, error.args)
                so_far = replace(so_far, warnings=so_far.warnings + warnings)
        amend_sandbox(self._sources.testbed, so_far.dependencies)
        return so_far, refusal


def _loss(gain: Speedup, least: float) -> str | None:
    is_lost = gain.verdict == "slower" and gain.ratio < least
    return f"the workloads are {gain.ratio:.2f} times as fast with it as without" if is_lost else None


def _shortfall(requests: list[Request], settings: Settings, gain: Speedup) -> str | None:
    expert, is_hinted = requests[0].expert, any(each.target.size_source == "hint" for each in requests)
    if expert in TRUENO and settings.trueno == "always":
        return None
    if loss := _loss(gain, _LEAST_SPEED_OF_STAND_IN if expert and is_hinted else 1.0):
        return loss
    is_needless = expert is Expert.TRUENO_SIMD and gain.verdict != "faster"
    return "it did not make the workloads faster beyond the noise" if is_needless else None


def _noted(so_far: Rewritten, request: Request, refusal: str | None) -> Rewritten:
    if refusal is not None and request.expert is None:
        return so_far  # nobody is waiting for telemetry from this loop
    target, purpose = request.target, "the router learns from telemetry"
    if request.expert is not None:
        purpose = f"the router chose {_named(request.expert)} at {'x'.join(map(str, target.shape or ()))}"
    edit = Edit(
        target.file, target.line, target.function, request.rule, "declined" if refusal else "kept", refusal or purpose
    )
    return _with_edit(
        so_far, edit, refusal and f"`{target.function}` does not use {_named(request.expert)}: {refusal}."
    )


def _with_edit(so_far: Rewritten, edit: Edit, warning: str | None) -> Rewritten:
    record = replace(so_far.record, edits=explanation.in_order([*so_far.record.edits, edit]))
    return replace(so_far, record=record, warnings=[*so_far.warnings, warning] if warning else so_far.warnings)


def _named(expert: Expert | None) -> str:
    return "telemetry" if expert is None else "the GPU" if expert is Expert.GPU else f"Trueno ({expert})"
