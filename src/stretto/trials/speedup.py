"""What a series of interleaved timings shows."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from stretto.model.workloads import Speedup

# Where code happens to lie in memory moves its speed by about this much, however often it is timed.
LEAST_GAIN = 1.03
_TRIMMED_SHARE = 0.2
# A program that has the processor for less of its time than this waits for something else.
_LEAST_BUSY_SHARE = 0.2


class Round(NamedTuple):
    before_seconds: float
    after_seconds: float
    control: float
    """One of the two binaries against a second run of itself, as a ratio."""


def estimate(rounds: Sequence[Round]) -> Speedup:
    """From three rounds or more. A trimmed mean of log ratios, so that one disturbed run decides nothing."""
    from scipy.stats import mstats  # it takes a second to import, which a run without timings should not pay

    logs = [math.log(each.before_seconds / each.after_seconds) for each in rounds]
    low, high = map(math.exp, mstats.trimmed_mean_ci(logs, limits=(_TRIMMED_SHARE, _TRIMMED_SHARE)))
    ratio = math.sqrt(low * high)
    noise = math.exp(statistics.median(abs(math.log(each.control)) for each in rounds))
    # That is of one run. A mean of many has less of it, and the fewest rounds get no such credit.
    margin = max(noise ** math.sqrt(min(1, 3 / len(rounds))), LEAST_GAIN)
    # The times are of the very rounds that the ratio is of. Medians, each taken by itself, can be far from it.
    trimmed = int(_TRIMMED_SHARE * len(rounds))
    counted = sorted(rounds, key=lambda each: each.before_seconds / each.after_seconds)[trimmed : len(rounds) - trimmed]
    return Speedup(
        ratio,
        low,
        high,
        noise,
        "faster" if low > 1 and ratio > margin else "slower" if high < 1 and ratio < 1 / margin else "inconclusive",
        statistics.geometric_mean(each.before_seconds for each in counted),
        statistics.geometric_mean(each.after_seconds for each in counted),
        len(rounds),
    )


def is_steadier(on_processor: Speedup, on_clock: Speedup) -> bool:
    """Whether processor time may stand in for a noisy clock. It cannot show waiting."""
    is_narrower = on_processor.high / on_processor.low < on_clock.high / on_clock.low
    is_busy = on_processor.before_seconds >= _LEAST_BUSY_SHARE * on_clock.before_seconds
    return is_narrower and is_busy and on_clock.low <= on_processor.ratio <= on_clock.high
