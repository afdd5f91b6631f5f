"""The machine that timings belong to, and the lock that keeps them from disturbing each other."""

import fcntl
import hashlib
import os
import platform
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib import metadata
from pathlib import Path

import psutil

from stretto.engine import cancellation
from stretto.engine.cores import usable_cores
from stretto.engine.measure.rust_build import Kernels, source_hash
from stretto.engine.measure.timings import Cpu

# Settings that change which BLAS kernels run.
_TUNING_VARIABLES = ("OPENBLAS_CORETYPE", "NPY_DISABLE_CPU_FEATURES")
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def fingerprint(*facts: object) -> str:
    return hashlib.sha256(repr((source_hash(), *facts)).encode()).hexdigest()[:16]


def describe_cpu(kernels: Kernels | None) -> Cpu:
    """Without its instruction set, which the kernels report when they run."""
    described = ""
    with suppress(OSError):
        described = Path("/proc/cpuinfo").read_text(errors="replace").split("\n\n")[0]
    facts = dict(
        re.findall(r"^(model name|model|cpu family|flags|Features|CPU part)\s*: (.*)$", described, re.MULTILINE)
    )
    model = facts.get("model name") or platform.processor() or platform.machine()
    memory, cores = psutil.virtual_memory().total, usable_cores()
    rustc, numpy = kernels.rustc if kernels else None, metadata.version("numpy")
    tuning = [os.environ.get(name) for name in _TUNING_VARIABLES]
    # The kernel reports a little more or less memory after each boot.
    identity = fingerprint(model, facts, cores, round(memory / 2**30), rustc, numpy, tuning)
    return Cpu(identity, model, cores, memory, None, rustc, numpy)


def timing_environment() -> dict[str, str]:
    """Dask's nannies limit BLAS to one thread. Its idle threads must also sleep, not spin, while Rust is timed."""
    threads = dict.fromkeys(_THREAD_VARIABLES, str(usable_cores()))
    return {**os.environ, **threads, "OPENBLAS_THREAD_TIMEOUT": "20"}


def alone_on_host() -> AbstractContextManager[None]:
    """Wait until nothing else is being timed here, by any worker, run or user."""
    return _timing_lock(fcntl.LOCK_EX)


def while_nothing_is_timed() -> AbstractContextManager[None]:
    """For work that would disturb a timing, but not its like."""
    return _timing_lock(fcntl.LOCK_SH)


@contextmanager
def _timing_lock(kind: int) -> Iterator[None]:
    """The lock is on a folder that every user can open. A lock file would belong to whoever came first."""
    folder = Path("/tmp/stretto-timing.lock")
    with suppress(FileExistsError):
        folder.mkdir()
        folder.chmod(0o755)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        while not _takes_lock(descriptor, kind):
            cancellation.check()
            time.sleep(cancellation.POLL_SECONDS)
        yield
    finally:
        os.close(descriptor)


def _takes_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
