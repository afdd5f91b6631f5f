"""Runs a program in the project's sandbox as a workload says, and observes what it does."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stretto.base import processes, timing_lock
from stretto.base.errors import UsageError, explained, located
from stretto.base.processes import CannotStartError, Command, Finished, Stop
from stretto.cargo.build import Executable
from stretto.measure import telemetry
from stretto.model.config import WorkloadConfig
from stretto.project.layout import Project
from stretto.trials.behaviour import Behaviour
from stretto.trials.outputs import Outputs
from stretto.trials.sandbox import Sandbox
from stretto.trials.workloads import Workload

CANNOT_START = "cannot be started"
# A run keeps the timing lock for this long, or for so many times what the workload has taken at best.
_LEASE_SECONDS, _LEASE_RUNS = 5.0, 3


@dataclass(frozen=True)
class Run:
    behaviour: Behaviour
    seconds: float
    stopped: Stop | None
    unwritten: Sequence[str] = ()
    """The entries of `outputs` that match no file that it wrote."""
    cpu_seconds: float = 0.0
    page_faults: int = 0


class Runner:
    def __init__(self, project: Project, sandbox: Sandbox, scratch: Path) -> None:
        self.project, self.sandbox, self.scratch = project, sandbox, scratch
        self._least_seconds: dict[Workload, float] = {}
        self._provided_for: set[Workload] = set()

    def run(
        self,
        executables: Sequence[Executable],
        workload: Workload,
        timeout_seconds: float | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> Run:
        run = self._observed(
            workload, [self._command(workload, each, timeout_seconds, environment or {}) for each in executables]
        )
        if not run.stopped:
            self._least_seconds[workload] = min(run.seconds, self._least_seconds.get(workload, run.seconds))
        return run

    def run_instead(
        self,
        own: Executable,
        workload: Workload,
        program: Sequence[str],
        timeout_seconds: float | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> Run:
        """Another program in the place of `own`, with its arguments, input and variables."""
        (script := self.scratch / "stand-in" / own.path.name).parent.mkdir(exist_ok=True)
        script.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(program)} "$@"\n'))
        script.chmod(0o700)
        return self._observed(
            workload, [self._command(workload, replace(own, path=script), timeout_seconds, environment or {})]
        )

    def _command(
        self, workload: Workload, executable: Executable, seconds: float | None, extra: Mapping[str, str]
    ) -> Command:
        config, own = workload.config, {"RUST_BACKTRACE": "0"}  # a backtrace is full of addresses and line numbers
        folder, words = self.sandbox.inside(self.project.folder / config.directory), [executable.name, *config.args]
        if workload not in self._provided_for:
            self._provided_for.add(workload)
            named = [config.directory, config.stdin_file or "", config.shell or "", config.stdin]
            self.sandbox.provide_for([*config.args, *config.env.values(), *(config.outputs or ()), *named])
        if not folder.is_dir():
            mend = "Correct the workload's `directory`."
            raise UsageError(located(self.project.folder / config.directory, None, "no such folder", mend))
        if config.shell is not None:
            words, own["STRETTO_BINARY"] = ["/bin/sh", "-c", config.shell], str(executable.path)
        elif workload.kind in ("tests", "bench"):  # one at a time, so that their output has one order
            folder, extra = executable.package_folder, {**extra, "RUST_TEST_THREADS": "1"}
        # Our trials' times would mislead the router.
        inherited = {name: value for name, value in os.environ.items() if name != telemetry.VARIABLE}
        inherited |= {**self.sandbox.variables, **executable.variables, "PWD": str(folder)}
        return Command(
            words,
            folder,
            {**inherited, **own, **config.env, **extra},
            min(seconds or config.timeout_seconds, config.timeout_seconds),
            config.max_output_mib * 2**20,
            self._stdin(config),
            executable.path if config.shell is None else None,
            config.memory_limit_mib * 2**20,
            config.max_written_mib * 2**20,
        )

    def _stdin(self, config: WorkloadConfig) -> bytes:
        if config.stdin_file is None:
            return config.stdin.encode()
        path = self.project.folder / config.stdin_file
        with explained(path, "cannot be read", "Correct the workload's `stdin_file`.", UsageError):
            return path.read_bytes()

    def _observed(self, workload: Workload, commands: list[Command]) -> Run:
        config, outputs = workload.config, Outputs(workload, self.sandbox, self.project.folder, self.scratch / "builds")
        done: list[Finished] = []
        try:
            with timing_lock.leased(max(_LEASE_SECONDS, _LEASE_RUNS * self._least_seconds.get(workload, 0))):
                done = self.sandbox.with_data(lambda: list(_in_turn(commands)))
        finally:
            changes, stopped = self.sandbox.changes(), done[-1].stopped if done else None
            if sum(path.stat().st_size for path in changes if path.is_file()) > config.max_written_mib * 2**20:
                stopped = "too_much_written"
            files, unwritten = outputs.files([] if stopped else changes)
            self.sandbox.undo(changes)
        stdout = outputs.comparable(b"".join(each.stdout for each in done))
        stderr = outputs.comparable(b"".join(each.stderr for each in done))
        status = next((each.status for each in done if each.status), 0)
        seconds, cpu_seconds = sum(each.seconds for each in done), sum(each.cpu_seconds for each in done)
        page_faults = max((each.page_faults for each in done), default=0)
        behaviour = Behaviour(status, stdout, stderr, files).with_lines_sorted(config.any_order)
        return Run(behaviour, seconds, stopped, unwritten, cpu_seconds, page_faults)


def _in_turn(commands: list[Command]) -> Iterator[Finished]:
    for command in commands:
        yield (done := _started(command))
        if done.stopped:
            return


def _started(command: Command) -> Finished:
    try:
        return processes.run(command)
    except CannotStartError as error:  # such as one that was built for another machine
        return Finished(126, b"", f"{command.arguments[0]} {CANNOT_START}: {error.__cause__}".encode(), 0.0)
