"""The stages of Phase 3. `--direct` and the Prefect flow call these same methods, in this order."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from stretto.engine import progress
from stretto.engine.cargo.profile_plan import ProfilePlan, plan_profile
from stretto.engine.diffs import unified_diff
from stretto.engine.errors import StrettoError
from stretto.engine.files import write_atomically
from stretto.engine.folders import cache_folder
from stretto.engine.measure import candidates
from stretto.engine.measure.benchmark import Measured, Order, benchmark
from stretto.engine.measure.jobs import Device
from stretto.engine.measure.timings import MachineProfile, read_profile
from stretto.engine.project import state
from stretto.engine.project.hints import apply_hints
from stretto.engine.project.layout import open_project
from stretto.engine.project.settings import Options, Settings
from stretto.engine.report.records import AppliedProfile, Decision, Handoff, Machine, Report, to_json
from stretto.engine.routing.router import route
from stretto.engine.scan.scanner import Scan, ScanResult
from stretto.engine.scan.summaries import FileSummary


class Optimization:
    """One run on one project. Making it checks every input, and changes nothing."""

    def __init__(self, path: Path, options: Options) -> None:
        self.options = options
        self.project = project = open_project(path)
        self.settings = Settings.of(project.config.optimization, options)
        self._machine = read_profile(Path(options.machine)) if options.machine else MachineProfile()
        state.require_transpiled(project.state_file)
        project.require_rust()
        self._manifest = project.find_manifest()
        self._plan = self._plan_profile()
        self.scan = Scan(project.rust_folder)
        if self._manifest is None and not self.scan.sources.files:
            raise StrettoError(f"{project.rust_folder}: holds no Rust. Run Phase 2 first (`batuta transpile`).")
        self._scanned = ScanResult([], [], 0)
        self.handoff: Handoff | None = None
        self.report = Report(
            project=_text(project.folder),
            rust_folder=self._relative(project.rust_folder),
            dry_run=options.dry_run,
            settings=self.settings,
            warnings=project.warnings + _unused_settings(self.settings),
        )

    @contextmanager
    def recorded(self) -> Iterator[None]:
        """Hold the project, and record in its state how the run began and ended."""
        if self.options.dry_run:
            yield
            return
        with self._locked():
            self._record("InProgress")
            try:
                yield
            except BaseException as error:
                message = str(error) if isinstance(error, Exception) else "interrupted"
                self.report.status, self.report.error = "failed", _text(message or repr(error))
                with suppress(StrettoError):  # the first failure is the one to tell
                    self._record("Failed", self.report.error)
                    self._write_artifact("report.json", to_json(self.report))
                raise
            self._record("Completed")

    def find_targets(self, summaries: Iterable[list[FileSummary]]) -> None:
        self._scanned = self.scan.join(summaries)
        self.report.files_scanned = self._scanned.files
        self.report.warnings += self._scanned.warnings
        self.report.warnings += apply_hints(self._scanned.targets, self.project.config.stretto.hints)

    def orders(self) -> dict[Device, Order]:
        """What each device must measure. An empty order for the GPU only asks whether there is one."""
        if self.options.machine:
            return {}
        wanted = candidates.for_targets(self._scanned.targets) if self.settings.benchmark else []
        order = Order(wanted, self.project.config.stretto.benchmark)
        devices: dict[Device, bool] = {"cpu": bool(wanted), "gpu": self.settings.enable_gpu}
        return {device: order for device, is_needed in devices.items() if is_needed}

    def route(self, results: Iterable[Measured]) -> None:
        machine = self._machine
        for measured in results:
            machine = machine.merged(measured.profile)
            self.report.warnings += measured.warnings
        if self.options.machine and self.settings.enable_gpu and machine.gpu is None:
            self.report.warnings.append(
                "The GPU is enabled, but the machine profile has none. Planning for the CPU alone."
            )
        self.report.machine = Machine(machine.cpu, machine.gpu)
        self.report.targets = route(self._scanned.targets, self.settings, machine)

    def apply_profile(self) -> None:
        # Planned afresh, in case someone edited the manifest while we were benchmarking.
        plan = self._plan = self._plan_profile()
        if plan is None:
            self.report.warnings.append(f"{self.project.rust_folder} has no Cargo.toml, so no profile was applied.")
            return
        name = self._relative(plan.manifest)
        diff = unified_diff(name if not name.startswith("../") else plan.manifest.name, plan.before, plan.after)
        if not self.options.dry_run:
            plan.apply()
        self.report.profile = AppliedProfile(self.settings.profile, name, plan.keys, diff)
        self.report.warnings += map(_text, plan.warnings)

    def emit(self) -> None:
        if self.options.dry_run:
            return
        report = self.report
        self._write_artifact("profile.diff", report.profile.diff.encode() if report.profile else b"")
        self._write_artifact("report.json", to_json(report))
        decisions = [
            Decision(each.file, each.line, each.column, each.function, each.pattern, each.selected, each.basis)
            for each in report.targets
        ]
        self.handoff = Handoff(
            rust_folder=report.rust_folder or ".",
            sha256=self._hashes(),
            profile=report.profile,
            decisions=decisions,
        )
        # Last, so that a hand-off that matches its hashes vouches for everything before it.
        self._write_artifact("handoff.json", to_json(self.handoff))

    def _plan_profile(self) -> ProfilePlan | None:
        return plan_profile(self._manifest, self.settings.profile) if self._manifest else None

    def _hashes(self) -> dict[str, str]:
        rust = self.project.rust_folder
        hashes = {self._relative(rust / name): digest for name, digest in self._scanned.hashes.items()}
        others = [self.project.artifacts / "report.json", *self.scan.sources.build_files]
        for path in others + (self._plan.build_files if self._plan else []):
            with suppress(OSError):
                hashes[self._relative(path)] = hashlib.sha256(path.read_bytes()).hexdigest()
        return dict(sorted(hashes.items()))

    def _relative(self, path: Path) -> str:
        return _text(Path(os.path.relpath(path, self.project.folder)).as_posix())

    def _write_artifact(self, name: str, content: bytes) -> None:
        if not self.project.artifacts.exists():
            write_atomically(self.project.artifacts / ".gitignore", b"*\n")
        write_atomically(self.project.artifacts / name, content)

    def _record(self, status: state.Status, error: str | None = None) -> None:
        if self.project.keeps_state:
            state.record_optimization(self.project.state_file, status, error)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        name = hashlib.sha256(os.fsencode(self.project.folder)).hexdigest()[:32]
        lock = FileLock(cache_folder("locks") / f"{name}.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout as error:
            raise StrettoError(f"{self.project.folder}: another run is at work here. Wait for it to end.") from error
        try:
            yield
        finally:
            lock.release()


def _text(name: object) -> str:
    """A path may hold bytes that are not UTF-8, which JSON cannot."""
    return str(name).encode(errors="replace").decode()


def _unused_settings(settings: Settings) -> list[str]:
    switches = {
        "use_moe_routing": settings.use_moe_routing,
        "adaptive_thresholds": settings.adaptive_thresholds,
    }
    return [
        f"`{name}` has no effect: Stretto does not learn from earlier runs yet." for name, on in switches.items() if on
    ]


def run_directly(run: Optimization) -> Report:
    """All the stages in this process."""
    with run.recorded():
        run.find_targets(run.scan.summarize_here())
        run.route([benchmark(device, order, progress.current()) for device, order in run.orders().items()])
        run.apply_profile()
        run.emit()
    return run.report
