"""Runs a Python program, and what has been made of it, on the program's workloads."""

import json
import shutil
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from stretto.base import processes
from stretto.base.errors import StrettoError
from stretto.base.processes import Command
from stretto.cargo.build import BuildError, Cargo, Executable
from stretto.cargo.toolchain import Toolchain
from stretto.model.config import WorkloadConfig
from stretto.phases.transpile import crate
from stretto.phases.transpile.crate import Files
from stretto.python import tracer
from stretto.python.library import PAST_A_LIMIT
from stretto.python.source import Source
from stretto.trials import evidence, workloads
from stretto.trials.behaviour import Behaviour, described_status
from stretto.trials.interpreter import ENVIRONMENT, difference_from_python, interpreter_of
from stretto.trials.runner import Run, Runner
from stretto.trials.workloads import Workload

# A run is cut off after so many times the Python's own, but no sooner than a busy machine may need.
_RUST_PATIENCE, _TRACING_PATIENCE, _LEAST_SECONDS = 5, 25, 5.0


@dataclass
class Traces:
    types: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    results: dict[Workload, list[tuple[int, str]]] = field(default_factory=dict)
    widest: int = 0


@dataclass(frozen=True)
class Mismatch:
    workload: Workload
    python: Behaviour
    run: Run
    detail: str

    def __str__(self) -> str:
        return f"on `{self.workload.name}`, {self.detail}"


class PythonTrial:
    def __init__(self, runner: Runner, script: str, configs: list[WorkloadConfig]) -> None:
        self._runner, self._project = runner, runner.project
        self._folder, name = runner.scratch / "trial", Path(script).stem
        shutil.rmtree(self._folder / "src", ignore_errors=True)
        self._folder.mkdir(exist_ok=True)
        self.notes = self._folder / "notes"
        """Where an instrumented program writes."""
        self._stand_in = Executable(Path(name), self._folder, name, frozenset(("bin",)), is_test=False)
        self._interpreter, self._script = interpreter_of(self._project), script
        self.expected: dict[Workload, Run] = {}
        """Of the workloads that are evidence."""
        for config in configs if self._interpreter else ():
            workload = Workload(workloads.name_of(config, name), config, "bin", name, ())
            run = self._python(workload, [str(runner.sandbox.inside(self._project.folder / script))])
            if evidence.counts(workload, run):
                self.expected[workload] = run

    @property
    def compensates_sums(self) -> bool:
        asked = [str(self._interpreter), "-I", "-c", "print(sum([1e100, 1.0, -1e100]))"]
        return processes.run(Command(asked, self._folder)).stdout.startswith(b"1")

    def traced(self, source: Source) -> Traces:
        """Raises unless it behaves as the original does."""
        traces, notes = Traces(), self.notes
        (script := self._folder / Path(self._script).name).write_text(source.text, "utf-8")
        for workload, expected in self.expected.items():
            notes.unlink(missing_ok=True)
            limit = 2 * _LEAST_SECONDS + _TRACING_PATIENCE * expected.seconds
            run = self._python(workload, ["-I", "-B", "-Xutf8", tracer.__file__, str(script), str(notes)], limit)
            if mismatch := self._mismatch(workload, run):
                last = [
                    each
                    for each in tracer.lines_in_traceback(run.behaviour.stderr, str(script))
                    if run.behaviour.status
                ]
                place = f"{source.origin_of(last[-1])}: " if last else ""
                raise StrettoError(f"{place}the rephrased Python does not behave as the original: {mismatch}.")
            noted = json.loads(notes.read_bytes()) if notes.exists() else {}
            for key, types in noted.get("types", {}).items():
                traces.types[key] += types
            traces.results[workload] = noted.get("results", [])
            traces.widest = max(traces.widest, noted.get("widest", 0))
        return traces

    def built(self, rust: str, beside: Files | None = None) -> Executable:
        """Raises `BuildError`."""
        for name, content in (crate.of_one_program(rust.encode()) | (beside or {})).items():
            (path := self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        variables = Toolchain(self._project.toolchain_folder).variables_for_copy()
        return Cargo(self._folder, self._runner.scratch / "trial-target", (), variables).build(["build"])[0]

    def failure_of(self, rust: str) -> Mismatch | BuildError | None:
        try:
            program = self.built(rust)
        except BuildError as error:
            return error
        runs = ((workload, self.run(program, workload, self.patience(workload))) for workload in self.expected)
        return next(filter(None, (self._mismatch(*each) for each in runs)), None)

    def patience(self, workload: Workload) -> float:
        return _LEAST_SECONDS + _RUST_PATIENCE * self.expected[workload].seconds

    def run(
        self, program: Executable, workload: Workload, seconds: float, environment: Mapping[str, str] | None = None
    ) -> Run:
        return self._runner.run([replace(program, name=self._stand_in.name)], workload, seconds, environment)

    def _python(self, workload: Workload, arguments: list[str], seconds: float | None = None) -> Run:
        assert self._interpreter is not None
        return self._runner.run_instead(self._stand_in, workload, [self._interpreter, *arguments], seconds, ENVIRONMENT)

    def _mismatch(self, workload: Workload, run: Run) -> Mismatch | None:
        python = self.expected[workload]
        if run.stopped:
            detail: str | None = (
                f"{evidence.why_stopped(workload, run)}, where the Python ends in {python.seconds:.2f} s"
            )
        elif run.behaviour.status and (not python.behaviour.status or run.behaviour.status == PAST_A_LIMIT):
            detail = f"it {described_status(run.behaviour.status)}{evidence.saying(run.behaviour)}"
        else:
            detail = difference_from_python(python.behaviour, run.behaviour)
        return Mismatch(workload, python.behaviour, run, detail) if detail else None
