"""Gives the kernels that `--rewrite` kept their routes, and keeps those that build, behave and lose no time."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from stretto.engine import cancellation, progress
from stretto.engine.cargo.dependencies import Dependency, DependencyError, with_dependencies
from stretto.engine.dispatch import checking
from stretto.engine.dispatch.planning import Planner, Plans
from stretto.engine.dispatch.records import GpuPath
from stretto.engine.dispatch.requests import Request, dependencies_of
from stretto.engine.files import content_of
from stretto.engine.measure.experts import TRUENO, is_on_gpu
from stretto.engine.measure.timings import Expert
from stretto.engine.project.changes import Change
from stretto.engine.project.settings import Settings
from stretto.engine.rewrite import account
from stretto.engine.rewrite.draft import Choice
from stretto.engine.rewrite.records import AddedDependency, Edit
from stretto.engine.rewrite.sources import Sources
from stretto.engine.rewrite.stage import Rewriting
from stretto.engine.rewrite.trials import Failed, Passed
from stretto.engine.workloads import timing
from stretto.engine.workloads.baseline import DivergedError
from stretto.engine.workloads.records import Speedup
from stretto.engine.workloads.rig import Rig

_TIMING_SECONDS = 4.0
# A workload that only stands in for a hinted size may lose a little to what that size needs, such as threads.
_LEAST_SPEED_OF_STAND_IN = 0.8


class Dispatch:
    def __init__(self, rig: Rig, rewriting: Rewriting, settings: Settings) -> None:
        self._rig, self._rewriting, self._settings = rig, rewriting, settings
        self.paths: list[GpuPath] = []
        self._dependencies: dict[Path, list[Dependency]] = {}
        """By manifest."""
        self._lock_changes: list[Change] = []
        self.warnings: list[str] = []

    def run(self, requests: Iterable[Request], deadline: float | None) -> None:
        if (sources := self._rewriting.sources) is None:
            return
        planner = Planner(self._rig, self._rewriting, sources, self._settings)
        plans, refusals = planner.plan(requests)
        for request, reason in refusals.items():
            self._note(request, reason)
        # One backend's trouble, such as a dependency that cannot be had, is not another's.
        for expert in dict.fromkeys(route.expert for route in plans):
            own = {route: request for route, request in plans.items() if route.expert is expert}
            refusal: str | None = "the budget ran out before it had been checked. Raise --budget"
            with progress.stage(f"Adding {_named(expert)}"), cancellation.until(deadline):
                refusal = self._try(sources, own, planner.choice_with(own))
            if refusal is not None:
                self._amend_sandbox(self._dependencies)
                for request in dict.fromkeys(own.values()):
                    self._note(request, refusal)

    def build_files(self, root: Change) -> list[Change]:
        """The change to the root manifest, with all that the routes need of the manifests and the lock file."""
        changes = {root.path.resolve(): root}
        for path, needed in self._dependencies.items():
            own = changes.get(path.resolve()) or Change(path, content := path.read_bytes(), content)
            changes[path.resolve()] = Change(own.path, own.before, with_dependencies(path, own.after or b"", needed))
        return [*changes.values(), *self._lock_changes]

    def _try(self, sources: Sources, plans: Plans, choice: Choice) -> str | None:
        """Gives the reason for not keeping them."""
        kept = self._rewriting.kept
        assert kept is not None
        manifests = {route: sources.files[route.file].manifest for route in choice.routes}
        dependencies = {
            manifest: needed
            for manifest in manifests.values()
            if (needed := dependencies_of(route for route in manifests if manifests[route] == manifest))
        }
        baseline = kept.baseline
        try:
            self._amend_sandbox(dependencies)
            baseline.tolerance = self._rewriting.tolerance_for(choice)
            if isinstance(trial := kept.trials(choice), Failed):
                return trial.reason
            lock = self._lock_change() if dependencies else []
            paths = self._checked(plans, trial)
            if failures := [path for path in paths if path.status == "failed"]:
                self.warnings += [f"{path}. It was dropped." for path in failures]
                return failures[0].detail
            gain, _ = timing.measure(baseline, kept.build, trial.build, timing.FEWEST_ROUNDS, _TIMING_SECONDS)
            if (shortfall := self._shortfall(list(plans.values()), gain)) is not None:
                return shortfall
            self._rewriting.adopt(choice, is_timed_again=gain.verdict in ("faster", "slower"))
        except (DependencyError, DivergedError) as error:
            return str(error)
        finally:
            baseline.tolerance = self._rewriting.record.tolerance
        self.paths, self._dependencies, self._lock_changes = self.paths + paths, dependencies, lock
        self._rewriting.record.dependencies = [
            AddedDependency(self._rig.name_of(manifest), each.name, each.version, each.features)
            for manifest, own in dependencies.items()
            for each in own
        ]
        account.add_helpers(self._rewriting.record, sources, kept.choice, choice)
        for request in dict.fromkeys(plans.values()):
            self._note(request, None)
        return None

    def _shortfall(self, requests: list[Request], gain: Speedup) -> str | None:
        expert, is_hinted = requests[0].expert, any(each.target.size_source == "hint" for each in requests)
        if expert in TRUENO and self._settings.trueno == "always":
            return None
        if gain.verdict == "slower" and not (expert and is_hinted and gain.ratio >= _LEAST_SPEED_OF_STAND_IN):
            return f"the workloads are {gain.ratio:.2f} times as fast with it as without"
        is_needless = expert is Expert.TRUENO_SIMD and gain.verdict != "faster"
        return "it did not make the workloads faster beyond the noise" if is_needless else None

    def _amend_sandbox(self, dependencies: dict[Path, list[Dependency]]) -> None:
        self._rig.sandbox.amendments = {
            manifest: partial(with_dependencies, manifest, wanted=own) for manifest, own in dependencies.items()
        }

    def _lock_change(self) -> list[Change]:
        """A project that has a lock file must still build with `--locked`."""
        path = self._rig.workspace_folder / "Cargo.lock"
        before = content_of(path) if self._rig.may_edit(path) else None
        return [Change(path, before, content_of(self._rig.sandbox.inside(path)))] if before is not None else []

    def _checked(self, plans: Plans, trial: Passed) -> list[GpuPath]:
        paths = [
            GpuPath(route.file, request.target.function, route.pattern, route.element_type, route.expert, route.mark)
            for route, request in plans.items()
            if route.expert is not None and is_on_gpu(route.expert)
        ]
        assert self._rewriting.kept is not None
        return checking.check(self._rig, trial.build, paths, self._rewriting.kept.baseline.tolerance) if paths else []

    def _note(self, request: Request, refusal: str | None) -> None:
        target, edits = request.target, self._rewriting.record.edits
        if refusal is not None and request.expert is None:
            return  # nobody is waiting for telemetry from this loop
        purpose = "the router learns from telemetry"
        if request.expert is not None:
            purpose = f"the router chose {_named(request.expert)} at {'x'.join(map(str, target.shape or ()))}"
        place = (target.file, target.line, target.function, request.rule)
        edits.append(Edit(*place, "declined", refusal) if refusal else Edit(*place, "kept", purpose))
        edits.sort(key=lambda edit: (edit.status != "kept", edit.file, edit.line))
        if refusal is not None:
            self.warnings.append(f"`{target.function}` does not use {_named(request.expert)}: {refusal}.")


def _named(expert: Expert | None) -> str:
    return "telemetry" if expert is None else "the GPU" if expert is Expert.GPU else f"Trueno ({expert})"
