"""Whether a build is slower than the last one, on a machine that may be busy.

There is one night on which to say so, since this build then takes the last one's place. A false alarm wakes someone for
nothing. So the timing goes on while a loss is in doubt, and a loss must then show again in fresh runs.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from stretto.model.workloads import Speedup
from stretto.trials.speedup import Round, estimate, is_steadier

# Two builds of the same code can differ by this share, and the start of a process by this time.
_LEAST_LOSS, _START_SECONDS = 1.05, 0.001
# Timing stops once a loss of this size is ruled out.
_NOTABLE_LOSS = 1.15
_ROUNDS_TO_A_LOOK, _FEWEST_ROUNDS, _FEWEST_TO_CONFIRM, MOST_ROUNDS = 3, 6, 12, 150
_USUAL_SECONDS, _SECONDS_IN_DOUBT = 10.0, 60.0

Series = Callable[[], Iterator[Sequence[Round]]]
"""Starts fresh rounds. Each has every workload's time and their sum, on the clock and then on the processor."""


class Finding(NamedTuple):
    speedup: Speedup
    is_lost: bool
    is_cpu_time: bool = False


def judge(series: Series, are_alike: Callable[[], bool]) -> Finding:
    """The speed-up over the last build, and whether it is a slowdown. One workload's, if only that is slower.

    `are_alike` tells whether the two builds use the cores alike, so that their processor times can be compared.
    """
    first = _timed(series(), are_alike)
    if not (suspects := [place for place, each in enumerate(first) if each.is_lost]):
        return first[-1]
    second = _timed(series(), are_alike, suspects)
    confirmed = [second[place] for place in suspects if second[place].is_lost]
    return confirmed[-1] if confirmed else second[-1]._replace(is_lost=False)


def _timed(
    rounds: Iterator[Sequence[Round]], are_alike: Callable[[], bool], suspects: Sequence[int] = ()
) -> list[Finding]:
    """For each workload, and lastly for their sum."""
    taken = list(islice(rounds, _FEWEST_TO_CONFIRM if suspects else _FEWEST_ROUNDS))
    while True:
        found = [_finding(each) for each in zip(*taken, strict=True)]
        on_clock, on_processor = found[: len(found) // 2], found[len(found) // 2 :]
        best = [
            counted._replace(is_cpu_time=True)
            if are_alike() and is_steadier(counted.speedup, clocked.speedup)
            else clocked
            for clocked, counted in zip(on_clock, on_processor, strict=True)
        ]
        watched = suspects or range(len(best))
        # Each has a say: only the clock shows that a program has begun to wait, and its noise can hide more work.
        seen = [lane[each].speedup for lane in (on_clock, on_processor)[: 1 + are_alike()] for each in watched]
        looks_lost = any(_is_beyond(each.ratio, each) for each in seen)
        may_be_lost = any(_is_beyond(best[each].speedup.low, best[each].speedup, _NOTABLE_LOSS) for each in watched)
        totals = [each[len(best) - 1] for each in taken]
        spent = sum(1.5 * (each.before_seconds + each.after_seconds) for each in totals)  # with the control's run
        is_late = spent > (_SECONDS_IN_DOUBT if looks_lost else _USUAL_SECONDS) or len(taken) >= MOST_ROUNDS
        if is_late or not (looks_lost or may_be_lost) or any(best[each].is_lost for each in watched):
            return best
        taken += islice(rounds, _ROUNDS_TO_A_LOOK)


def _finding(rounds: Sequence[Round]) -> Finding:
    """A disturbance only adds time, so a real loss shows in each build's best run too."""
    speedup = estimate(rounds)
    at_best = min(each.before_seconds for each in rounds) / min(each.after_seconds for each in rounds)
    return Finding(speedup, speedup.verdict == "slower" and _is_beyond(max(speedup.high, at_best), speedup))


def _is_beyond(ratio: float, speedup: Speedup, loss: float = _LEAST_LOSS) -> bool:
    return speedup.before_seconds / ratio > loss * speedup.before_seconds + _START_SECONDS
