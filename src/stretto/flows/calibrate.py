"""Calibration as a Prefect flow, which measures a cluster's workers."""

from prefect import flow

from stretto._version import __version__
from stretto.engine.calibration import calibration_order, combined
from stretto.engine.measure.jobs import Device
from stretto.engine.measure.orders import Measured
from stretto.flows.workers import Workers


@flow(name="stretto-calibrate", version=__version__, persist_result=False)
def calibrate(quick: bool, gpu: bool, trueno: bool = False) -> Measured:
    """Time every kind of kernel on a CPU worker, and on a GPU worker if there is one."""
    workers = Workers()
    devices: list[Device] = ["cpu", "gpu"] if gpu and workers.have("GPU") else ["cpu"]
    return combined(workers.benchmark(dict.fromkeys(devices, calibration_order(quick=quick, trueno=trueno))))
