"""Takes a choice that calls another backend, if it builds, behaves and loses no time."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from stretto.cargo.dependencies import Dependency, with_dependencies
from stretto.model.gpu_paths import GpuPath
from stretto.model.rewrite import AddedDependency
from stretto.model.timings import Expert
from stretto.model.workloads import Speedup
from stretto.offload import checking
from stretto.offload.requests import dependencies_of
from stretto.rewrite.choice import Choice
from stretto.search import confirmation, explanation
from stretto.search.confirmation import Kept
from stretto.search.rewritten import Rewritten
from stretto.search.settings import SearchSettings
from stretto.search.sources import Sources
from stretto.trials import timing
from stretto.trials.baseline import Failed
from stretto.trials.testbed import Testbed

_TIMING_SECONDS = 4.0


class RefusedError(Exception):
    """Its arguments are the reason, and any warnings."""


class Adoption:
    def __init__(self, so_far: Rewritten, sources: Sources, search: SearchSettings) -> None:
        assert so_far.original is not None
        self.so_far, self._sources, self._search, self.original = so_far, sources, search, so_far.original
        self.before = so_far.best

    def checked(self, choice: Choice) -> Kept:
        amend_sandbox(self._sources.testbed, self._dependencies(choice))
        if isinstance(kept := confirmation.checked_afresh(self.original, self._sources, choice, self._search), Failed):
            raise RefusedError(kept.reason)
        return kept

    def of(self, choice: Choice, paths: list[GpuPath], shortfall: Callable[[Speedup], str | None]) -> Rewritten:
        kept, dependencies, testbed = self.checked(choice), self._dependencies(choice), self._sources.testbed
        lock_changes, baseline = testbed.lock_changes() if dependencies else [], kept.baseline
        paths = checking.check(testbed, kept.trial.build, paths, baseline.tolerance) if paths else []
        if failures := [path for path in paths if path.status == "failed"]:
            raise RefusedError(failures[0].detail, *(f"{path}. It was dropped." for path in failures))
        builds = self.before.trial.build, kept.trial.build
        gain, _ = timing.measure(baseline, *builds, timing.FEWEST_ROUNDS, _TIMING_SECONDS)
        if (reason := shortfall(gain)) is not None:
            raise RefusedError(reason)
        so_far, record = self.so_far, confirmation.with_kept(self.so_far.record, kept)
        if so_far.kept is None:
            record = replace(
                record, speedup=gain, reason="the result behaves the same, and sends large runs to the GPU"
            )
        elif gain.verdict in ("faster", "slower"):
            record = replace(record, speedup=confirmation.timed_afresh(self.original, kept, self._search.deadline)[0])
        added = [
            AddedDependency(testbed.project.relative(manifest), each.name, each.version, each.features)
            for manifest, own in dependencies.items()
            for each in own
        ]
        edits = explanation.with_helpers(record.edits, self._sources, self.before.choice, choice)
        record = replace(record, dependencies=added, edits=edits)
        so_far = replace(so_far, record=record, kept=kept, gpu_paths=so_far.gpu_paths + paths)
        return replace(so_far, dependencies=dependencies, lock_changes=lock_changes)

    def _dependencies(self, choice: Choice) -> dict[Path, list[Dependency]]:
        wanted = [(each.file, each.expert) for each in choice.offloads] + [
            (each.file, Expert.GPU) for each in choice.regions
        ]
        experts = [(self._sources.files[name].manifest, expert) for name, expert in wanted]
        return {
            manifest: needed
            for manifest, _ in experts
            if (needed := dependencies_of(expert for own, expert in experts if own == manifest))
        }


def amend_sandbox(testbed: Testbed, dependencies: Mapping[Path, list[Dependency]]) -> None:
    testbed.sandbox.amendments = {
        manifest: partial(with_dependencies, wanted=own) for manifest, own in dependencies.items()
    }
