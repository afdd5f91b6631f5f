"""The machine that timings belong to."""

import hashlib
import os
import platform
import re
import socket
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import psutil

from stretto.engine.cores import usable_cores
from stretto.engine.measure.rust_build import Kernels, source_hash
from stretto.engine.measure.timings import Cpu

# Settings that change which BLAS kernels run.
_TUNING_VARIABLES = ("OPENBLAS_CORETYPE", "NPY_DISABLE_CPU_FEATURES")
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def fingerprint(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def software(*versions: str | None) -> str:
    """Of all that is installed or set, and that decides a timing."""
    return fingerprint(source_hash(), metadata.version("numpy"), *map(os.environ.get, _TUNING_VARIABLES), *versions)


def describe_cpu(kernels: Kernels | None) -> Cpu:
    """Without its instruction set, which the kernels report when they run."""
    facts = _cpu_facts()
    model = facts.get("model name") or platform.processor() or platform.machine()
    memory, cores = psutil.virtual_memory().total, usable_cores()
    rustc, numpy = kernels.rustc if kernels else None, metadata.version("numpy")
    # The kernel reports a little more or less memory after each boot.
    own = fingerprint(model, facts, round(memory / 2**30))
    return Cpu(own, model, cores, memory, None, rustc, numpy)


def _cpu_facts() -> dict[str, str]:
    described = ""
    with suppress(OSError):
        described = Path("/proc/cpuinfo").read_text(errors="replace").split("\n\n")[0]
    return dict(re.findall(r"^(model name|model|cpu family|flags|Features|CPU part)\s*: (.*)$", described, re.M))


def timing_environment(threads: int) -> dict[str, str]:
    """Dask's nannies limit BLAS to one thread, and have malloc give back each freed block, to fault in again.

    Idle threads of BLAS must also sleep, not spin, while Rust is timed.
    """
    inherited = {name: value for name, value in os.environ.items() if name != "MALLOC_TRIM_THRESHOLD_"}
    return {**inherited, **dict.fromkeys(_THREAD_VARIABLES, str(threads)), "OPENBLAS_THREAD_TIMEOUT": "20"}


def name() -> str:
    return socket.gethostname()


def identity() -> str:
    """Of this machine, whatever is installed on it."""
    return fingerprint(name(), platform.machine(), _cpu_facts())
