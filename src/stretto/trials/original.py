"""Builds and runs the program as it is. Every rewrite and every setting is held against that."""

from dataclasses import dataclass, replace

from stretto.base.files import Contents
from stretto.cargo.build import BuildError
from stretto.cargo.profile_plan import ProfilePlan
from stretto.model.config import WorkloadConfig
from stretto.model.workloads import Speedup
from stretto.trials import timing
from stretto.trials.baseline import Baseline
from stretto.trials.speedup import LEAST_GAIN
from stretto.trials.steps import Step, StepRunner
from stretto.trials.testbed import Testbed
from stretto.trials.versions import Trials, Version, build_afresh

# Two runs of each can only show a gain this large. Anything less is timed properly.
_PLAIN_GAIN = 1.5
_ROUNDS = 12
_AS_IT_IS = Version("the original with its own profile", {})


@dataclass(frozen=True)
class Original:
    version: Version
    """It has the new Cargo profile, or else the project's own."""
    baseline: Baseline
    trials: Trials

    @property
    def has_own_profile(self) -> bool:
        return not self.version.contents

    def edited(self, name: str, contents: Contents) -> Version:
        """With the same profile, so that the edits alone are judged."""
        return Version(name, {**self.version.contents, **contents})


def run_original(
    testbed: Testbed, plan: ProfilePlan, workloads: list[WorkloadConfig], runner: StepRunner, *, with_own_profile: bool
) -> Original:
    """Raises `NothingToRunError` and `BuildError`."""
    version = _AS_IT_IS if with_own_profile else Version("the original", {plan.manifest: plan.after.encode()})
    try:
        testbed.plan(workloads, version.contents)
        if isinstance(build := build_afresh(testbed, version, runner), BuildError):
            raise build
    except BuildError:
        if with_own_profile:  # the new one may repair the manifest, as it does Batuta's
            return run_original(testbed, plan, workloads, runner, with_own_profile=False)
        raise
    step = Step("compare", "the original with itself", lambda: Baseline.of(testbed, build), uses=[version.name])
    baseline = runner.step(step).result
    return Original(version, baseline, Trials(baseline, runner))


def gain_from_own_profile(original: Original, spare_seconds: float) -> Speedup | None:
    """If the new profile seems to slow the program down, proven or not. Thin LTO has cost real programs 30%."""
    trials, profiled = original.trials, original.baseline
    if isinstance(build := trials.build([_AS_IT_IS])[0], BuildError):
        return None

    def gain() -> Speedup | None:
        own = Baseline.of(profiled.testbed, build)
        if own.timed != profiled.timed or _PLAIN_GAIN * profiled.seconds < own.seconds:
            return None
        speedup = timing.screen(profiled, profiled.build, build, min(3 * _ROUNDS * profiled.seconds, spare_seconds))
        return speedup if favours_own_profile(speedup) else None

    return trials.recalled("time", "the two profiles", [original.version, _AS_IT_IS], gain)


def favours_own_profile(gain: Speedup) -> bool:
    """Noise shrinks a loss as often as it swells one, so any that may be large speaks for leaving the profile alone."""
    return gain.ratio > (1 if gain.may_hide_gain else LEAST_GAIN)


def with_own_profile(original: Original) -> Original:
    if isinstance(build := original.trials.build_afresh(_AS_IT_IS), BuildError):
        raise build.for_user()
    return replace(original, version=_AS_IT_IS, baseline=Baseline.of(original.baseline.testbed, build))
