"""Benchmarks candidates on this machine's CPU or GPU, measuring only what its cache lacks."""

import statistics
import tempfile
import time
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path

import psutil

from stretto.engine import children
from stretto.engine.errors import StrettoError
from stretto.engine.folders import cache_folder
from stretto.engine.measure import host, rust_build
from stretto.engine.measure.jobs import Device, Job, Reply, job_adapter, reply_adapter
from stretto.engine.measure.timings import Candidate, Gpu, MachineProfile, read_profile, write_profile
from stretto.engine.progress import Listener
from stretto.engine.project.config import Limits

_PATIENCE_SECONDS = 120
_STARTUP_SAMPLES = 3
_SHOWN_PROBLEMS = 5


class Order:
    """What to benchmark. It is no dataclass, so that Prefect does not walk through its candidates."""

    def __init__(self, candidates: list[Candidate], limits: Limits, *, use_cache: bool = True) -> None:
        self.candidates, self.limits, self.use_cache = candidates, limits, use_cache


@dataclass
class Measured:
    profile: MachineProfile = field(default_factory=MachineProfile)
    """The device, if it works, with the timings that were ordered."""
    warnings: list[str] = field(default_factory=list)
    fresh: int = 0
    """How many candidates were timed now and not taken from the cache."""


def no_gpu(cause: str) -> Measured:
    return Measured(warnings=[f"The GPU is enabled, but {cause}. Planning for the CPU alone."])


def benchmark(device: Device, order: Order, listener: Listener) -> Measured:
    return _benchmark_gpu(order, listener) if device == "gpu" else _benchmark_cpu(order, listener)


def has_cupy() -> bool:
    return find_spec("cupy") is not None


def _benchmark_cpu(order: Order, listener: Listener) -> Measured:
    kernels, warnings = rust_build.find_kernels(), []
    if kernels is None:
        warnings.append("There is no `rustc` on the CPU worker, so NumPy stands for SIMD and scalar code is not timed.")
    elif not kernels.is_built:
        try:
            with host.alone_on_host():  # a build would disturb someone else's timing
                if not kernels.is_built:
                    listener("Building the benchmark kernels", 0, 1)
                    rust_build.build(kernels)
                    listener("Building the benchmark kernels", 1, 1)
        except StrettoError as error:
            kernels = None
            warnings.append(f"{error} NumPy stands for SIMD, and scalar code is not timed.")
    cpu = host.describe_cpu(kernels)
    job = Job("cpu", kernel_folder=str(kernels.folder) if kernels else None)
    measured = _Session(cpu.fingerprint, MachineProfile(cpu=cpu), job, order, listener).run()
    measured.warnings[:0] = warnings
    return measured


def _benchmark_gpu(order: Order, listener: Listener) -> Measured:
    if not has_cupy():
        return no_gpu("there is no GPU worker: CuPy is not installed (see the `gpu` and `gpu-cuda13` extras)")
    with host.alone_on_host():
        first = _start_gpu()
        if first.gpu is None:
            return no_gpu(f"there is no GPU worker: CuPy cannot use a device ({first.problem})")
        gpu = first.gpu
        identity = host.fingerprint(
            host.describe_cpu(None).fingerprint, gpu.name, gpu.memory_bytes, gpu.driver, gpu.cupy
        )
        if order.candidates and not (order.use_cache and _cache_file(identity).exists()):
            # The first start also read CUDA's libraries from disk, which a median passes over.
            starts: list[Gpu] = [gpu, *filter(None, (_start_gpu().gpu for _ in range(_STARTUP_SAMPLES - 1)))]
            gpu = replace(gpu, startup_seconds=statistics.median(start.startup_seconds for start in starts))
    return _Session(identity, MachineProfile(gpu=replace(gpu, fingerprint=identity)), Job("gpu"), order, listener).run()


def _start_gpu() -> Reply:
    with closing(_replies(Job("gpu"))) as replies:
        return next(replies)


def _replies(job: Job) -> Generator[Reply, None, None]:
    """The timing process's replies. If it dies, the last one says so."""
    module = "stretto.engine.measure.timing_process"
    with (
        tempfile.TemporaryFile() as errors,
        children.python_child(module, host.timing_environment(), errors, 2) as child,
    ):
        children.send_line(child, job_adapter().dump_json(job))
        for line in children.lines_of(child, _PATIENCE_SECONDS + 100 * job.call_seconds):
            yield reply_adapter().validate_json(line)
        status = child.wait()
        errors.seek(0)
        last_words = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        yield Reply(problem=f"the timing process ended with status {status}. {last_words}".strip())


def _cache_file(fingerprint: str) -> Path:
    return cache_folder("timings") / f"{fingerprint}.json"


class _Session:
    """One device's share of an order."""

    def __init__(self, fingerprint: str, device: MachineProfile, job: Job, order: Order, listener: Listener) -> None:
        self._cache_file, self._job, self._order, self._listener = (
            _cache_file(fingerprint),
            job,
            order,
            listener,
        )
        self._known = device
        self._stage = f"Benchmarking on the {job.device.upper()}"
        self._problems: list[str] = []
        self._fresh = 0

    def run(self) -> Measured:
        warnings = []
        if self._missing():
            self._listener(self._stage, 0, len(self._order.candidates))
            with host.alone_on_host():
                # Whoever held the lock before us may have measured the same things.
                left = self._measure(self._missing())
            if left:
                warnings.append(
                    f"{left} benchmarks on the {self._job.device.upper()} did not fit into "
                    f"{self._order.limits.budget_seconds:g} s, so their times are estimated or left to the rules. "
                    "The next run goes on with them, or raise `budget_seconds` under [stretto.benchmark]."
                )
        self._listener(self._stage, len(self._order.candidates), len(self._order.candidates))
        warnings += self._problems[:_SHOWN_PROBLEMS]
        if hidden := len(self._problems[_SHOWN_PROBLEMS:]):
            warnings.append(f"{hidden} more benchmarks failed.")
        ordered = set(self._order.candidates)
        timings = [timing for timing in self._known.timings if timing.candidate in ordered]
        return Measured(replace(self._known, timings=timings), warnings, self._fresh)

    def _missing(self) -> list[Candidate]:
        if self._order.use_cache:
            with suppress(StrettoError):  # a cache that is absent or damaged is measured again
                self._known = read_profile(self._cache_file)
        present = {timing.candidate for timing in self._known.timings}
        return [candidate for candidate in self._order.candidates if candidate not in present]

    def _measure(self, missing: list[Candidate]) -> int:
        """Gives how many were left for lack of time."""
        limits = self._order.limits
        memory_bytes = min(limits.memory_mib * 2**20, psutil.virtual_memory().available // 2)
        job = replace(self._job, candidates=missing, call_seconds=limits.call_seconds, memory_bytes=memory_bytes)
        done, total = 0, len(self._order.candidates)
        with closing(_replies(job)) as replies, ExitStack() as at_end:
            started = next(replies)
            if started.problem:
                self._problems.append(f"Nothing was timed on the {job.device.upper()}: {started.problem}")
                return 0
            if self._known.cpu:
                self._known.cpu = replace(self._known.cpu, instruction_set=started.instruction_set)
            at_end.callback(self._save)  # what an interrupted run has measured is kept too
            deadline = time.monotonic() + limits.budget_seconds
            for candidate, reply in zip(missing, replies, strict=False):
                done += 1
                if reply.problem:
                    self._problems.append(f"The benchmark of {candidate} failed: {reply.problem}")
                else:
                    self._known.timings += reply.timings
                    self._fresh += 1
                self._listener(self._stage, total - len(missing) + done, total)
                if time.monotonic() > deadline:
                    break
        return len(missing) - done if time.monotonic() > deadline else 0

    def _save(self) -> None:
        timings = self._known.timings
        if not self._order.use_cache:  # fresh figures replace the cached ones, and the others stay
            measured = {timing.candidate for timing in timings}
            with suppress(StrettoError):
                cached = read_profile(self._cache_file).timings
                timings = timings + [timing for timing in cached if timing.candidate not in measured]
        write_profile(self._cache_file, replace(self._known, timings=timings))
