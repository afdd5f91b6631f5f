"""The stages of Phase 4. `--direct` and the Prefect flow call these same methods, in this order."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stretto.engine import progress
from stretto.engine.cargo.build import BuildError
from stretto.engine.dispatch.records import warnings_about
from stretto.engine.errors import StrettoError, located
from stretto.engine.files import Contents, printable
from stretto.engine.project import changes, holding, state, undo
from stretto.engine.project.layout import open_project
from stretto.engine.project.settings import ValidationOptions
from stretto.engine.report import verdicts, wording
from stretto.engine.report.records import ValidationReport, to_json
from stretto.engine.validate.cargo_tests import check_tests
from stretto.engine.validate.handoff import read_handoff, require_fresh
from stretto.engine.validate.history import History
from stretto.engine.validate.python_program import check_python
from stretto.engine.validate.records import Check, WorkloadSpeedup
from stretto.engine.workloads import plan, timing
from stretto.engine.workloads.baseline import Baseline, DivergedError
from stretto.engine.workloads.behaviour import Behaviour
from stretto.engine.workloads.plan import NothingToRunError, Workload
from stretto.engine.workloads.rig import Build, Rig, rig_for

_FEWEST_ROUNDS = 5
_TIMING_SECONDS = 5.0


class ValidationFailedError(StrettoError):
    """The checks were made, and they do not show that the two versions agree."""


class Validation:
    """One run on one project. Making it finishes what a killed run left, and checks every input."""

    _rig: Rig

    def __init__(self, path: Path, options: ValidationOptions) -> None:
        self.options = options
        self.project = project = open_project(path)
        holding.recover(project)
        self._handoff = read_handoff(project)
        state.require_completed(project.state_file, "Optimization")
        require_fresh(project, self._handoff)
        if (manifest := project.find_manifest()) is None:
            raise StrettoError(
                located(project.rust_folder, None, "has no Cargo.toml, so nothing can be built", "Add one.")
            )
        self._manifest = manifest
        flags = options.workloads or self._handoff.workloads
        self._workloads = plan.from_flags(
            flags, options.binary or self._handoff.binary, project.config.stretto.workloads
        )
        self.report = ValidationReport(project=printable(project.folder), warnings=list(project.warnings))
        self.report.warnings += warnings_about(self._handoff.gpu_paths)
        self._original: Contents = {}
        self._builds: dict[str, Build] = {}
        self._baseline: Baseline | None = None

    @contextmanager
    def recorded(self) -> Iterator[None]:
        with (
            holding.in_phase(self.project, "Validation", self._record_failure),
            rig_for(self.project, self._manifest) as self._rig,
        ):
            # Again, now that the copy is made and nobody else can be at work.
            require_fresh(self.project, self._handoff)
            yield

    def build(self) -> None:
        with progress.stage("Building both versions"):
            restored, edited = undo.reversal(self.project)
            restored = [change for change in restored if self._rig.sandbox.holds(change.path)]
            self._original = changes.contents_after(restored)
            self.report.changed_files = [self.project.relative(path) for path in self._original]
            self.report.warnings += [
                f"{self.project.relative(path)} was edited after Stretto changed it, so both versions have it as it is."
                for path in edited
            ]
            if not restored:
                self.report.warnings.append("Phase 3 has changed no file, so the two versions are the same.")
            try:
                self._rig.plan(self._workloads, {})
            except NothingToRunError as error:
                self._add(Check("behaviour", "the program", "not_run", f"there is nothing to run: {error}"))
            except BuildError:
                pass  # the build says the same
            self._build_original()
            self._add(self._built("optimized", {}))

    def test(self) -> None:
        if "optimized" not in self._builds:
            self._add(Check("tests", "cargo test", "not_run", "the optimized version does not build"))
            return
        with progress.stage("Running cargo test"):
            self._add(
                check_tests(self._rig, self._original, self.project.config.stretto.validation.test_timeout_seconds)
            )

    def compare(self) -> None:
        if len(self._builds) < 2:
            for workload in self._rig.workloads:
                self._add(Check("behaviour", workload.name, "not_run", "one of the versions does not build"))
            return
        with progress.stage("Comparing behaviour"):
            self._baseline = baseline = Baseline(self._rig, self._builds["original"])
            self.report.workloads, config = list(baseline.results.values()), self.project.config.stretto.validation
            self.report.warnings += baseline.warnings
            self.report.tolerance = baseline.tolerance = self._handoff.tolerance
            for workload, result in baseline.results.items():
                run = self._rig.run(self._builds["optimized"], workload) if workload in baseline.behaviours else None
                if run is None:
                    self._add(Check("behaviour", workload.name, "not_run", f"for the original, {result.detail}"))
                elif (difference := baseline.difference(workload, run)) is not None:
                    self._add(Check("behaviour", workload.name, "failed", difference))
                else:
                    self._add(self._agreement(workload, baseline.behaviours[workload], run.behaviour))
                if config.python is not None and workload.kind == "bin" and workload.config.shell is None:
                    behaviour = run.behaviour if run and not run.stopped else None
                    self._add(check_python(baseline, workload, behaviour, config, self.project.folder))

    def measure(self) -> None:
        baseline, report = self._baseline, self.report
        if baseline is None or any(check.kind == "behaviour" and check.status == "failed" for check in report.checks):
            return
        if not baseline.timed:
            report.warnings.append("No workload can be timed, so there is no speed-up to report.")
            return
        with progress.stage("Timing both versions"):
            try:
                report.speedup, each = timing.measure(
                    baseline, baseline.build, self._builds["optimized"], _FEWEST_ROUNDS, _TIMING_SECONDS
                )
            except DivergedError as error:
                self._add(Check("behaviour", "timed runs", "failed", str(error)))
                return
        report.speedups = [WorkloadSpeedup(workload.name, speedup) for workload, speedup in each.items()]
        report.warnings += [
            f"`{workload.name}` is slower than it was."
            for workload, speedup in each.items()
            if speedup.verdict == "slower"
        ]

    def compare_with_last(self) -> None:
        """In a pipeline. A build that has passed every check then takes the last one's place."""
        baseline, report = self._baseline, self.report
        if (
            self.options.history is None
            or baseline is None
            or any(self._stands_against(each) for each in report.checks)
        ):
            return
        history = History(self.options.history, baseline, self._builds["optimized"])
        with progress.stage("Timing it against the last run"):
            report.against_last = history.compared()
        history.keep()
        if report.against_last is not None and report.against_last.is_slower:
            report.warnings.append(verdicts.against_last(report.against_last))

    def emit(self) -> None:
        report = self.report
        if not any(check.kind == "python" for check in report.checks):
            is_configured = self.project.config.stretto.validation.python is not None
            cause = "no workload runs a binary directly" if is_configured else "[stretto.validation] names no `python`"
            self._add(Check("python", "the Rust", "not_run", cause))
        failed = [check for check in report.checks if check.status == "failed"]
        missing = [check for check in report.checks if check.status == "not_run" and self._stands_against(check)]
        report.verdict = "failed" if failed else "incomplete" if missing else "passed"
        if problems := failed or missing:
            outcome = "failed" if failed else "is incomplete"
            report.status, report.error = "failed", f"Validation {outcome}: {problems[0].subject}: {problems[0].detail}"
        self.project.write_artifact("validation.json", to_json(report))

    def require_passed(self) -> None:
        if self.report.verdict != "passed":
            raise ValidationFailedError(self.report.error).with_report(self.report)

    def _agreement(self, workload: Workload, original: Behaviour, optimized: Behaviour) -> Check:
        detail, report = "the same stdout, stderr, exit status and files", self.report
        if report.tolerance is not None:
            error = original.largest_error(optimized, report.tolerance)
            report.largest_error = max(error, report.largest_error or 0)
            detail += f", {wording.within(report.tolerance, error)}"
        return Check("behaviour", workload.name, "passed", detail)

    def _stands_against(self, check: Check) -> bool:
        """Many crates have no tests, or broken ones, and few have their Python at hand."""
        has_python = self.project.config.stretto.validation.python is not None
        is_required = check.kind == "behaviour" or (check.kind == "python" and has_python)
        return check.status == "failed" or (check.status == "not_run" and is_required)

    def _build_original(self) -> None:
        check = self._built("original", self._original)
        sources = {path: content for path, content in self._original.items() if path.name != "Cargo.toml"}
        if check.status == "failed" and sources != self._original:  # such as Batuta's, which Phase 3 repairs
            check, self._original = self._built("original", sources), sources
            if check.status == "passed":
                self.report.warnings.append("Cargo refuses the original manifest, so both versions have the new one.")
        self._add(check)

    def _built(self, version: str, contents: Contents) -> Check:
        try:
            self._builds[version] = self._rig.build(contents)
        except BuildError as error:
            return Check("build", version, "failed", error.message)
        return Check("build", version, "passed", "it builds in release mode")

    def _add(self, check: Check) -> None:
        self.report.checks.append(check)

    def _record_failure(self, message: str) -> None:
        self.report.status, self.report.error = "failed", message
        self.project.write_artifact("validation.json", to_json(self.report))


def run_directly(run: Validation) -> ValidationReport:
    """All the stages in this process."""
    with run.recorded():
        run.build()
        run.test()
        run.compare()
        run.measure()
        run.compare_with_last()
        run.emit()
        run.require_passed()
    return run.report
