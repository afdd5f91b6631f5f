"""Judges one proposed patch on top of all that has been kept. The cheapest checks come first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from stretto.base.files import Contents, content_of
from stretto.base.units import counted, listed
from stretto.cargo.build import BuildError
from stretto.model.beyond import Beyond
from stretto.model.changes import Change, contents_after
from stretto.model.workloads import Speedup
from stretto.phases.compare.patches import PatchError, patched
from stretto.phases.optimize.proposals import bounds
from stretto.phases.validate.cargo_tests import check_tests
from stretto.rewrite.stale_kernels import stale_in
from stretto.search.confirmation import Kept
from stretto.search.judge import Passed
from stretto.search.sources import Sources
from stretto.side_by_side.judging import THOROUGH, compare_functions
from stretto.trials import timing
from stretto.trials.baseline import Failed
from stretto.trials.original import Original
from stretto.trials.other_builds import OtherBuilds

_SCREENING_SECONDS, _FINAL_ROUNDS, _FINAL_SECONDS = 5.0, 6, 2.0


@dataclass
class LostError(Exception):
    reason: str
    speedup: Speedup | None = None


class PatchJudge:
    """Each step raises `LostError`."""

    def __init__(self, original: Original, sources: Sources, best: Kept) -> None:
        self._trials, self._sources, self._testbed, self._best = original.trials, sources, sources.testbed, best
        self._old = best.trial.version.contents
        self._other_builds = OtherBuilds(self._testbed, self._old)

    def edits_of(self, patch: str) -> dict[Path, bytes]:
        """By real path."""
        sandbox, project = self._testbed.sandbox, self._testbed.project
        sandbox.edit(self._old)
        try:
            found = patched([sandbox.inside(project.rust_folder)], patch.encode(errors="replace"))
        except PatchError as error:
            raise LostError(f"it {error}") from error
        if not found:
            raise LostError("it changes nothing")
        for copied, content in found.items():
            if obstacle := bounds.obstacle_to_file(self._sources, real := sandbox.outside(copied), content):
                raise LostError(f"{project.relative(real)} {obstacle}")
            if obstacle := bounds.obstacle_to_change(content_of(copied) or b"", content or b""):
                raise LostError(f"in {project.relative(real)} it {obstacle}")
        edits = {sandbox.outside(copied): content or b"" for copied, content in found.items()}
        already_stale = len(stale_in(sandbox.inside(project.rust_folder)))
        sandbox.edit({**self._old, **edits})
        if len(stale_in(sandbox.inside(project.rust_folder))) > already_stale:
            raise LostError("it edits code that a SIMD kernel was made from, which would switch the kernel off")
        return edits

    def built(self, name: str, edits: Contents) -> Kept:
        """It behaves as the original on the workloads."""
        best = self._best
        version = replace(best.trial.version, name=f"the proposal `{name}`", contents={**self._old, **edits})
        if isinstance(build := self._trials.build_afresh(version), BuildError):
            raise LostError(f"it does not compile:\n{build.message}")
        baseline = best.baseline
        seconds = self._trials.afresh(
            "compare", version.name, [version], lambda: baseline.tried(build, baseline.behaviours)
        )
        if isinstance(seconds, Failed):
            raise LostError(seconds.reason)
        befores = self._sources.originals | {each.path: each.before for each in best.changes}
        changes = [
            Change(path, befores[path], after) for path, after in {**contents_after(best.changes), **edits}.items()
        ]
        return replace(best, trial=Passed(version, build, seconds), changes=changes)

    def gain_of(self, new: Kept) -> Speedup:
        """Timed twice, since one of many patches would seem faster by luck."""
        baseline, builds = new.baseline, (self._best.trial.build, new.trial.build)

        def timed() -> tuple[Speedup, timing.Shortfall | None]:
            first = timing.screen(baseline, *builds, max(_SCREENING_SECONDS, 24 * new.trial.seconds))
            is_hopeful = first.verdict == "faster"
            total, each = (
                timing.measure(baseline, *builds, _FINAL_ROUNDS, _FINAL_SECONDS) if is_hopeful else (first, {})
            )
            return total, timing.shortfall(total, each, has_budget=False)

        gain, shortfall = self._trials.afresh("time", new.trial.version.name, [new.trial.version], timed)
        if shortfall is not None:
            raise LostError("it made the program slower" if gain.verdict == "slower" else f"it {shortfall[1]}", gain)
        return gain

    def evidence_for(self, new: Kept) -> str:
        """In words."""
        testbed, version = self._testbed, new.trial.version
        beyond = self._trials.afresh(
            "check", version.name, [version], lambda: compare_functions(testbed, self._old, version.contents, THOROUGH)
        )
        if beyond.differences:
            raise LostError(f"it differs beyond the workloads: {beyond.differences[0].summary}")
        if beyond.unreached:
            cause = f", as {beyond.obstacle}" if beyond.obstacle else ""
            raise LostError(f"nothing was seen to run its change to {listed(beyond.unreached)}{cause}")
        if broken := self._other_builds.broken_by(version.contents):
            raise LostError(f"`{broken[0]}` would no longer work ({broken[1].headline})")
        if (tests := check_tests(testbed, self._old, version.contents)).status == "failed":
            raise LostError(tests.detail)
        return "; ".join(
            [f"the same on {counted(len(new.baseline.behaviours), 'workload')}", *_reach(beyond), tests.detail]
        )


def _reach(beyond: Beyond) -> Iterator[str]:
    tried = [each for each in beyond.functions if each.status != "not_tried"]
    inputs = counted(sum(each.inputs for each in tried), "input")
    yield f"{len(tried)} of {counted(len(beyond.functions), 'changed function')} tried side by side, on {inputs}"
    if idle := sum(len(each.not_run) for each in beyond.lines):
        yield f"{counted(idle, 'changed line')} never ran"
