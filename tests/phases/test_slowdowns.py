"""Simulated nights on a quiet and on a busy machine."""

import math
import random

import pytest

from stretto.phases.validate import slowdowns
from stretto.trials import timing


def judged(generator, last, now, *, is_busy, is_serial=True):
    """`last` and `now` give each workload's seconds of work and of waiting."""

    def run(work, waiting):
        on_processor = work * math.exp(generator.gauss(0, 0.04 if is_busy else 0.01))
        crowding = generator.choice((1, 1, 2, 3)) * generator.uniform(1, 1.2) if is_busy else 1
        return on_processor * crowding + waiting, on_processor

    def timer(build):
        on_clock, on_processor = zip(*(run(*each) for each in build), strict=True)
        return [*on_clock, sum(on_clock), *on_processor, sum(on_processor)]

    def series():
        return (each[:-1] for each in timing.rounds_of(timer, last, now, slowdowns.MOST_ROUNDS))

    return slowdowns.judge(series, lambda: is_serial)


@pytest.mark.parametrize("is_busy", [False, True], ids=["quiet", "busy"])
@pytest.mark.parametrize(
    ("now", "is_slower"),
    [((0.2, 0), False), ((0.206, 0), False), ((0.1, 0), False), ((0.25, 0), True), ((0.2, 0.25), True)],
    ids=["the same", "another layout", "faster", "more work", "more waiting"],
)
def test_a_slowdown_is_flagged_and_nothing_else_is(now, is_slower, is_busy):
    generator = random.Random(1)
    assert [judged(generator, [(0.2, 0)], [now], is_busy=is_busy)[1] for _ in range(10)] == [is_slower] * 10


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
