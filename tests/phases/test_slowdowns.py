"""Simulated nights on a quiet and on a busy machine."""

import math
import random
from types import SimpleNamespace

import pytest

from stretto.phases.validate import slowdowns
from stretto.trials import timing
from stretto.trials.clocks import Clocks


def judged(generator, last, now, *, is_busy):
    """`last` and `now` give each workload's seconds of work and of waiting, and may give its threads."""

    def run(work, waiting, threads=1):
        on_processor = work * math.exp(generator.gauss(0, 0.04 if is_busy else 0.01))
        crowding = generator.choice((1, 1, 2, 3)) * generator.uniform(1, 1.2) if is_busy else 1
        return SimpleNamespace(seconds=on_processor / threads * crowding + waiting, cpu_seconds=on_processor)

    def series():
        return (each[:-1] for each in timing.rounds_of(clocks, last, now, slowdowns.MOST_ROUNDS))

    clocks = Clocks(lambda build: [run(*each) for each in build])
    return slowdowns.judge(series, lambda: clocks.are_alike)


@pytest.mark.parametrize("is_busy", [False, True], ids=["quiet", "busy"])
@pytest.mark.parametrize(
    ("now", "is_slower"),
    [((0.2, 0), False), ((0.206, 0), False), ((0.1, 0), False), ((0.25, 0), True), ((0.2, 0.25), True)],
    ids=["the same", "another layout", "faster", "more work", "more waiting"],
)
def test_a_slowdown_is_flagged_and_nothing_else_is(now, is_slower, is_busy):
    generator = random.Random(1)
    assert [judged(generator, [(0.2, 0)], [now], is_busy=is_busy)[1] for _ in range(10)] == [is_slower] * 10


@pytest.mark.parametrize(
    ("now", "is_slower"),
    [((0.8, 0, 4), False), ((1, 0, 4), True), ((1, 0, 8), False), ((0.8, 0, 1), True)],
    ids=["the same", "more work", "more work on more threads", "one thread"],
)
def test_a_program_with_threads_is_judged_on_a_busy_machine(now, is_slower):
    generator = random.Random(4)
    assert [judged(generator, [(0.8, 0, 4)], [now], is_busy=True)[1] for _ in range(10)] == [is_slower] * 10


def test_a_program_that_was_made_very_short_is_still_watched():
    generator = random.Random(2)
    assert judged(generator, [(0.004, 0)], [(0.008, 0)], is_busy=False)[1]
    assert not judged(generator, [(0.001, 0)], [(0.0015, 0)], is_busy=False)[1]


def test_one_slower_workload_is_flagged_with_its_own_times():
    speedup, is_slower, _ = judged(random.Random(3), [(0.05, 0), (1, 0)], [(0.1, 0), (0.8, 0)], is_busy=False)
    assert is_slower
    assert (speedup.before_seconds, speedup.after_seconds) == pytest.approx((0.05, 0.1), rel=0.05)


def test_a_loss_that_fresh_runs_do_not_bear_out_is_not_flagged():
    costs = iter([0.3, 0.2])

    def series():
        own = next(costs)
        wobbles = iter([1, 1.01, 0.99, 1.02] * 1000)
        rounds = timing.rounds_of(lambda seconds: [seconds * next(wobbles)] * 4, 0.2, own, slowdowns.MOST_ROUNDS)
        return (each[:-1] for each in rounds)

    assert not slowdowns.judge(series, lambda: True)[1]
    assert list(costs) == []
