"""Measures every kind of kernel at every size, into a machine profile."""

from collections.abc import Iterable

from stretto.engine import progress
from stretto.engine.errors import StrettoError
from stretto.engine.measure import candidates
from stretto.engine.measure.benchmark import benchmark, has_cupy
from stretto.engine.measure.jobs import Device
from stretto.engine.measure.orders import Measured, Order
from stretto.engine.project.config import Limits

_QUICK_LARGEST = 4**8
_A_DAY = 86_400.0


def calibration_order(*, quick: bool, trueno: bool) -> Order:
    wanted = candidates.for_calibration(_QUICK_LARGEST) if quick else candidates.for_calibration()
    return Order(wanted, Limits(budget_seconds=_A_DAY), use_cache=False, with_trueno=trueno)


def combined(results: Iterable[Measured]) -> Measured:
    total = Measured()
    for measured in results:
        total = Measured(
            total.profile.merged(measured.profile),
            total.warnings + measured.warnings,
            total.timed + measured.timed,
        )
    if not total.profile.timings:
        raise StrettoError(" ".join(["Nothing could be measured.", *total.warnings]))
    return total


def calibrate_here(*, quick: bool, gpu: bool, trueno: bool) -> Measured:
    devices: list[Device] = ["cpu", "gpu"] if gpu and (has_cupy() or trueno) else ["cpu"]
    order = calibration_order(quick=quick, trueno=trueno)
    return combined([benchmark(device, order, progress.current()) for device in devices])
