"""Times two builds against each other, in turns, with one of them also timed against itself."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice

from stretto.engine.timing_lock import alone_on_host
from stretto.engine.workloads.baseline import Baseline
from stretto.engine.workloads.plan import Workload
from stretto.engine.workloads.records import Speedup
from stretto.engine.workloads.rig import Build
from stretto.engine.workloads.speedup import LEAST_GAIN, Round, estimate

FEWEST_ROUNDS = 3
_MOST_ROUNDS = 40
# Three rounds can agree on a small gain by chance, but not on this one.
_CLEAR_GAIN = 1.15
# Short runs are cheap, and looking at the result after each would find a gain in noise sooner or later.
_SECONDS_BEFORE_LOOKING = 1.0
# Places 0 and 1 are the two builds, and 2 is the control. Each comes first, second and last equally often.
_ORDERS = ((0, 1, 2), (2, 0, 1), (1, 2, 0))
Timer = Callable[[Build], Sequence[float]]


def rounds_of(timer: Timer, before: Build, after: Build, most: int = _MOST_ROUNDS) -> Iterator[list[Round]]:
    """Each round, for each workload and lastly for their sum. The faster build is the control, as that is cheaper."""
    twin = None
    for order in islice(cycle(_ORDERS), most):
        seconds: dict[int, list[float]] = {}
        for place in order:
            if place == 2 and twin is None:
                twin = 0 if seconds[0][-1] < seconds[1][-1] else 1
            each = timer((before, after)[twin or 0 if place == 2 else place])
            seconds[place] = [*each, sum(each)]
        yield [
            Round(*times[:2], times[twin or 0] / times[2])
            for times in zip(seconds[0], seconds[1], seconds[2], strict=True)
        ]


def is_settled(speedup: Speedup) -> bool:
    """Whether more rounds are unlikely to show a gain, or to take one away."""
    if speedup.verdict == "faster":
        return speedup.low > _CLEAR_GAIN or (speedup.low > LEAST_GAIN and speedup.rounds >= 2 * FEWEST_ROUNDS)
    return speedup.high < LEAST_GAIN or (speedup.ratio < 1 and speedup.high < _CLEAR_GAIN)


def screen(baseline: Baseline, before: Build, after: Build, allowed_seconds: float) -> Speedup:
    """For decisions along the way: it stops as soon as the answer is clear."""
    totals: list[Round] = []
    with alone_on_host():
        start = time.monotonic()
        for each in rounds_of(lambda build: baseline.time(build, baseline.timed), before, after):
            totals.append(each[-1])
            spent = time.monotonic() - start
            may_stop = len(totals) >= FEWEST_ROUNDS and spent >= _SECONDS_BEFORE_LOOKING
            if may_stop:
                so_far = estimate(totals)
                # One disturbed run can hide a large gain for several rounds, and losing that costs more than waiting.
                is_promising = so_far.ratio > _CLEAR_GAIN and so_far.verdict != "faster"
                is_late = spent * (1 + 1 / len(totals)) > allowed_seconds
                if is_settled(so_far) or (is_late and not (is_promising and len(totals) < 2 * FEWEST_ROUNDS)):
                    break
    return estimate(totals)


def measure(
    baseline: Baseline,
    before: Build,
    after: Build,
    fewest_rounds: int,
    allowed_seconds: float,
    most_rounds: int = _MOST_ROUNDS,
    *,
    least_of: int = 1,
) -> tuple[Speedup, dict[Workload, Speedup]]:
    """For the figure that is reported, in all and by workload. The clock ends it, and never the result.

    Each time is the least of `least_of` runs. A disturbance only adds, so several show a small gain on a busy machine.
    """

    def least(build: Build) -> list[float]:
        runs = [baseline.time(build, baseline.timed) for _ in range(least_of)]
        return [min(seconds) for seconds in zip(*runs, strict=True)]

    total, each_workload = measure_with(least, (before, after), fewest_rounds, allowed_seconds, most_rounds)
    return total, dict(zip(baseline.timed, each_workload, strict=True))


def measure_with(
    timer: Timer, builds: tuple[Build, Build], fewest_rounds: int, allowed_seconds: float, most: int = _MOST_ROUNDS
) -> tuple[Speedup, list[Speedup]]:
    rounds: list[list[Round]] = []
    with alone_on_host():
        start = time.monotonic()
        for each in rounds_of(timer, *builds, most):
            rounds.append(each)
            if len(rounds) >= fewest_rounds and (time.monotonic() - start) * (1 + 1 / len(rounds)) > allowed_seconds:
                break
    *each_workload, total = (estimate(series) for series in zip(*rounds, strict=True))
    return total, each_workload


def shortfall(total: Speedup, each_workload: dict[Workload, Speedup]) -> str | None:
    """What keeps a change from being applied: it must be faster in all, and slower on no workload."""
    if slower := [workload.name for workload, speedup in each_workload.items() if speedup.verdict == "slower"]:
        return f"made `{slower[0]}` slower"
    return None if total.verdict == "faster" else "gained nothing beyond the noise"
