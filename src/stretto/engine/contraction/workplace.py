"""Where jobs run: on this machine, or on a cluster's workers."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from threading import Event
from typing import Protocol

from stretto.engine import cancellation
from stretto.engine.contraction.jobs import Done, Job, Probe
from stretto.engine.contraction.process import perform
from stretto.engine.cores import usable_cores
from stretto.engine.measure.benchmark import has_cupy


class Workplace(Protocol):
    def probe(self, job: Probe) -> list[Done]:
        """One answer from each worker of that kind."""

    def perform(self, jobs: Sequence[Job], /) -> list[Done]:
        """Side by side, as far as there are workers."""


class ThisMachine:
    def probe(self, job: Probe) -> list[Done]:
        return [] if job.on_gpu and not has_cupy() else [perform(job)]

    def perform(self, jobs: Sequence[Job]) -> list[Done]:
        is_left = Event()
        with ThreadPoolExecutor(usable_cores()) as pool, cancellation.when(is_left.is_set):
            try:
                return [future.result() for future in [pool.submit(copy_context().run, perform, job) for job in jobs]]
            finally:
                is_left.set()
                pool.shutdown(cancel_futures=True)
