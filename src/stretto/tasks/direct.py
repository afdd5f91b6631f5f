"""Runs everything in this process, with no Prefect and no Dask. The flows' executors build on it."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import ParamSpec

from stretto.base import cancellation
from stretto.cargo import jobs
from stretto.cargo.build import BuildError
from stretto.cargo.jobs import BuildJob, Built
from stretto.contraction.process import JobRunner
from stretto.fleet import isolation
from stretto.fleet.isolation import Outcome
from stretto.fleet.repositories import Limits
from stretto.measure.benchmark import benchmark
from stretto.measure.jobs import Device
from stretto.measure.requests import BenchmarkRequest, Measured
from stretto.model.reports import Handoff
from stretto.offload.jobs import ProgramJob
from stretto.project.archive import Archive
from stretto.project.last_build import LastBuild
from stretto.scan.scanner import Scan
from stretto.scan.summaries import FileSummary
from stretto.trials.steps import Done, Result, Step

Arguments = ParamSpec("Arguments")
RETRY_SECONDS = (1.0, 3.0)
"""Before each further try."""


def is_transient(error: object) -> bool:
    return isinstance(error, BuildError) and error.is_transient


class Executor(JobRunner):
    def __init__(self) -> None:
        self.warnings: list[str] = []

    def stage(
        self, function: Callable[Arguments, Result], *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> Result:
        return function(*arguments, **named)

    def step(self, step: Step[Result]) -> Done[Result]:
        return _retried(step.perform)

    def builds_at_once(self) -> int:
        return jobs.builds_at_once()

    def build(self, wanted: Sequence[BuildJob]) -> list[Built]:
        builds = [partial(_retried, partial(jobs.run, job)) for job in wanted]
        return cancellation.side_by_side(or_its_error, builds, jobs.builds_at_once())

    def scan(self, scan: Scan) -> Iterable[list[FileSummary]]:
        return scan.summarize_here()

    def benchmark(self, requests: dict[Device, BenchmarkRequest]) -> list[Measured]:
        return [benchmark(*each) for each in requests.items()]

    def send(self, name: str, device: Device, pack: Callable[[], ProgramJob[Result]]) -> Result | None:
        """None if there is no other machine to ask."""
        return None

    def run_phases(self, packed: Archive, last: LastBuild | None, limits: Limits, *, wants_gpu: bool) -> Outcome:
        return isolation.run(packed, last, limits)

    @staticmethod
    def publish_handoff(project: str | None, handoff: Handoff) -> None:
        """To those who watch in the Prefect UI."""


def or_its_error(build: Callable[[], Built]) -> Built:
    try:
        return build()
    except BuildError as error:  # its last try has failed too
        return Built(error=error)


def _retried(work: Callable[[], Result]) -> Result:
    for seconds in RETRY_SECONDS:
        try:
            return work()
        except BuildError as error:
            if not is_transient(error):
                raise
            time.sleep(seconds)
    return work()
