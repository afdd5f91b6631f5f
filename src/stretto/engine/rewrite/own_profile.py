"""Checks that the new Cargo profile does not slow the program down. Thin LTO has cost one sample program 30%."""

from dataclasses import dataclass

from stretto.engine.cargo.build import BuildError
from stretto.engine.workloads import timing
from stretto.engine.workloads.baseline import Baseline
from stretto.engine.workloads.records import Speedup

# Two runs of each say whether it is worth timing them properly.
_SUSPECT_LOSS = 1.05
_ROUNDS = 4


@dataclass(frozen=True)
class Loss:
    own: Baseline
    """Of the project with its manifest as it is."""
    speedup: Speedup
    """Of that over the new profile."""


def loss_from_profile(profiled: Baseline) -> Loss | None:
    try:
        own = Baseline(profiled.rig, profiled.rig.build({}))
    except BuildError:  # such as with Batuta's manifest, which the new profile repairs
        return None
    if own.timed != profiled.timed or profiled.seconds < _SUSPECT_LOSS * own.seconds:
        return None
    speedup = timing.screen(profiled, profiled.build, own.build, 3 * _ROUNDS * profiled.seconds)
    return Loss(own, speedup) if speedup.verdict == "faster" else None
