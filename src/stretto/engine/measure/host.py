"""The machine that timings belong to, and the lock that keeps them from disturbing each other."""

import fcntl
import hashlib
import os
import platform
import re
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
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
_POLL_SECONDS = 0.02
_on_wait: ContextVar[Callable[[float], object] | None] = ContextVar("on_wait", default=None)
_has_lock = ContextVar("has_lock", default=False)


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
    """Dask's nannies limit BLAS to one thread. Its idle threads must also sleep, not spin, while Rust is timed."""
    return {**os.environ, **dict.fromkeys(_THREAD_VARIABLES, str(threads)), "OPENBLAS_THREAD_TIMEOUT": "20"}


def name() -> str:
    return socket.gethostname()


def identity() -> str:
    """Of this machine, whatever is installed on it."""
    return fingerprint(name(), platform.machine(), _cpu_facts())


def alone_on_host() -> AbstractContextManager[None]:
    """Wait until nothing else is being timed here, by any worker, run or user."""
    return _timing_lock(fcntl.LOCK_EX)


def while_nothing_is_timed() -> AbstractContextManager[None]:
    """For work that would disturb a timing, but not its like."""
    return _timing_lock(fcntl.LOCK_SH)


def share_host(on_wait: Callable[[float], object]) -> None:
    """For a run that is one of several: its builds keep out of the way of timings, and it hears of each second lost."""
    _on_wait.set(on_wait)


def turn_to_build() -> AbstractContextManager[None]:
    return while_nothing_is_timed() if _on_wait.get() else nullcontext()


@contextmanager
def _timing_lock(kind: int) -> Iterator[None]:
    if _has_lock.get():
        yield
        return
    with ExitStack() as stack:
        # Whoever waits to be alone keeps the gate shut, or builds that overlap would keep them out for ever.
        with _folder_lock("/tmp/stretto-timing.gate", fcntl.LOCK_EX):
            stack.enter_context(_folder_lock("/tmp/stretto-timing.lock", kind))
        stack.callback(_has_lock.reset, _has_lock.set(True))
        yield


@contextmanager
def _folder_lock(path: str, kind: int) -> Iterator[None]:
    """The lock is on a folder that every user can open. A lock file would belong to whoever came first."""
    folder = Path(path)
    with suppress(FileExistsError):
        folder.mkdir()
        folder.chmod(0o755)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        while not _takes_lock(descriptor, kind):
            cancellation.check()
            start = time.monotonic()
            time.sleep(_POLL_SECONDS)
            if (on_wait := _on_wait.get()) is not None:
                on_wait(time.monotonic() - start)
        yield
    finally:
        os.close(descriptor)


def _takes_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
