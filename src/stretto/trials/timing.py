"""Times two builds against each other, in turns, with one of them also timed against itself."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import Literal

from stretto.base import clock
from stretto.base.timing_lock import alone_on_host
from stretto.model.workloads import CLEAR_GAIN, Speedup
from stretto.trials.baseline import Baseline
from stretto.trials.clocks import Clocks
from stretto.trials.speedup import LEAST_GAIN, Round, estimate, is_steadier
from stretto.trials.testbed import Build
from stretto.trials.workloads import Workload

FEWEST_ROUNDS = 3
_MOST_ROUNDS = 40
# Short runs are cheap, and looking at the result after each would find a gain in noise sooner or later.
_SECONDS_BEFORE_LOOKING = 1.0
# Places 0 and 1 are the two builds, and 2 is the control. Each comes first, second and last equally often.
_ORDERS = ((0, 1, 2), (2, 0, 1), (1, 2, 0))
_QUIET_NOISE = 1.05
_FEWEST_TO_DECIDE, _MOST_TO_DECIDE, _SECONDS_TO_DECIDE, _NARROW = 6, 300, 60, 1.02
# Looking again and again would find a change in noise. So the 95% interval must be clear of 1 when it is this many
# times as wide: to stop early or to overrule processor time, and to give a verdict at all.
_TO_STOP, _TO_TELL = 2.5, 1.5
Shortfall = tuple[Literal["no_gain", "too_noisy", "out_of_budget"], str]
"""The outcome, and the end of a sentence about the change."""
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
        return speedup.low > CLEAR_GAIN or (speedup.low > LEAST_GAIN and speedup.rounds >= 2 * FEWEST_ROUNDS)
    return speedup.high < LEAST_GAIN or (speedup.ratio < 1 and speedup.high < CLEAR_GAIN)


def screen(baseline: Baseline, before: Build, after: Build, allowed_seconds: float) -> Speedup:
    """For decisions along the way: it stops as soon as the answer is clear."""
    on_clock: list[Round] = []
    on_processor: list[Round] = []
    clocks = Clocks(lambda build: baseline.checked_runs(build, baseline.timed))

    def so_far() -> Speedup:
        found = estimate(on_clock)
        is_busy = clocks.is_serial and found.noise > _QUIET_NOISE and not is_settled(found)
        return min(found, estimate(on_processor), key=lambda each: each.noise) if is_busy else found

    with alone_on_host():
        start = clock.now()
        for each in rounds_of(clocks, before, after):
            on_clock.append(each[len(baseline.timed)])
            on_processor.append(each[-2])
            spent, count = clock.now() - start, len(on_clock)
            if count >= FEWEST_ROUNDS and spent >= _SECONDS_BEFORE_LOOKING:
                found = so_far()
                # One disturbed run can hide a large gain for several rounds, and losing that costs more than waiting.
                is_promising = found.ratio > CLEAR_GAIN and found.verdict != "faster"
                is_late = spent * (1 + 1 / count) > allowed_seconds
                if is_settled(found) or (is_late and not (is_promising and count < 2 * FEWEST_ROUNDS)):
                    break
    return so_far()


def decide(baseline: Baseline, before: Build, after: Build) -> tuple[Speedup, dict[Workload, Speedup]]:
    """For a verdict either way, in all and by workload. It goes on until the interval is narrow, or clear of 1."""
    rounds: list[list[Round]] = []
    clocks = Clocks(lambda build: baseline.checked_runs(build, baseline.timed))

    def so_far() -> list[Speedup]:
        """Processor time stands in for a noisy clock, unless that shows what it cannot: threads, or waiting."""
        found = [estimate(series) for series in list(zip(*rounds, strict=True))[:-1]]
        clocked, counted = found[: len(found) // 2], found[len(found) // 2 :]
        return counted if clocks.is_serial and is_steadier(counted[-1], _widened(clocked[-1], _TO_STOP)) else clocked

    with alone_on_host():
        start = clock.now()
        for each in rounds_of(clocks, before, after, _MOST_TO_DECIDE):
            rounds.append(each)
            spent = clock.now() - start
            if len(rounds) >= _FEWEST_TO_DECIDE and spent > _SECONDS_TO_DECIDE:
                break
            is_due = len(rounds) >= 2 * _FEWEST_TO_DECIDE and len(rounds) % len(_ORDERS) == 0
            if is_due and spent > 2 * _SECONDS_BEFORE_LOOKING and _is_decided(so_far()[-1]):
                break
    *each_workload, total = (replace(each, verdict=_widened(each, _TO_TELL).verdict) for each in so_far())
    return total, dict(zip(baseline.timed, each_workload, strict=True))


def _widened(found: Speedup, factor: float) -> Speedup:
    reach = (found.high / found.ratio) ** factor
    low, high = found.ratio / reach, found.ratio * reach
    return replace(found, low=low, high=high, verdict="inconclusive" if low <= 1 <= high else found.verdict)


def _is_decided(found: Speedup) -> bool:
    is_clear = _widened(found, _TO_STOP).verdict != "inconclusive"
    is_clear &= found.low > LEAST_GAIN or found.high < 1 / LEAST_GAIN
    return is_clear or 1 / LEAST_GAIN < found.low <= found.high < LEAST_GAIN or found.high / found.low < _NARROW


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
        start = clock.now()
        for each in rounds_of(timer, *builds, most):
            rounds.append(each)
            if len(rounds) >= fewest_rounds and (clock.now() - start) * (1 + 1 / len(rounds)) > allowed_seconds:
                break
    *each_workload, total = (estimate(series) for series in zip(*rounds, strict=True))
    return total, each_workload


def shortfall(total: Speedup, each_workload: dict[Workload, Speedup], *, has_budget: bool) -> Shortfall | None:
    """What keeps a change from being applied: it must be faster in all, and slower on no workload."""
    if slower := [workload.name for workload, speedup in each_workload.items() if speedup.verdict == "slower"]:
        return "no_gain", f"made `{slower[0]}` slower"
    if total.verdict == "faster":
        return None
    if not total.may_hide_gain:
        return "no_gain", "gained nothing beyond the noise"
    figures = f"95% interval {total.low:.2f} to {total.high:.2f}"
    # With so few rounds the interval is wide even on a quiet machine.
    if has_budget and total.rounds < 2 * FEWEST_ROUNDS and total.noise < _QUIET_NOISE:
        return (
            "out_of_budget",
            f"may gain ({figures}), but the budget ran out after {total.rounds} rounds. Raise --budget",
        )
    mend = "Run it on a quieter machine, or give it a steadier workload"
    return "too_noisy", f"may gain, but the timings are too noisy to tell ({figures}, {total.rounds} rounds). {mend}"
