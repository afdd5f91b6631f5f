"""The stages of Phase 3. `--direct` and the Prefect flow call these same methods, in this order."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from stretto.engine import progress
from stretto.engine.budget import Budget
from stretto.engine.cargo.profile_plan import ProfilePlan, plan_profile, plan_tuned
from stretto.engine.cargo.toolchain import Toolchain
from stretto.engine.cargo.workspace import find_workspace
from stretto.engine.dispatch.records import warnings_about
from stretto.engine.errors import StrettoError
from stretto.engine.files import content_of, printable, require_writable
from stretto.engine.handover import Basis, Handover
from stretto.engine.measure.benchmark import benchmark
from stretto.engine.measure.profile_file import read_profile
from stretto.engine.project import changes, holding, state
from stretto.engine.project.changes import Change
from stretto.engine.project.hints import apply_hints
from stretto.engine.project.layout import CONFIG_NAME, open_project
from stretto.engine.project.settings import Options, Settings
from stretto.engine.report.records import AppliedProfile, Machine, Report
from stretto.engine.rewrite.records import Rewrite
from stretto.engine.routing.stage import Measure, Routing
from stretto.engine.scan.scanner import Scan, ScanResult
from stretto.engine.scan.summaries import FileSummary
from stretto.engine.tune.records import Tune
from stretto.engine.workloads import observed, plan

if TYPE_CHECKING:
    from stretto.engine.cargo.jobs import Builder
    from stretto.engine.contraction.declared import Declared
    from stretto.engine.contraction.workplace import Workplace
    from stretto.engine.dispatch.errand import Checker
    from stretto.engine.dispatch.stage import Dispatch
    from stretto.engine.rewrite.stage import Rewriting
    from stretto.engine.tune.stage import Tuning
    from stretto.engine.workloads.rig import Rig


class Optimization:
    """One run on one project. Making it finishes what a killed run left, and checks every input."""

    def __init__(self, path: Path, options: Options) -> None:
        self.options = options
        self.project = project = open_project(path)
        if not options.dry_run:
            holding.recover(project)
        own = project.config.stretto
        self.settings = Settings.of(project.config, options)
        self._workloads = plan.from_flags(options.workloads, options.binary, own.workloads)
        self._budget = Budget(options, own, time.monotonic())
        self._machine = read_profile(Path(options.machine)) if options.machine else None
        state.require_completed(project.state_file, "Transpilation")
        project.require_rust()
        self._manifest = project.find_manifest()
        self._plan = self._plan_profile()
        if not options.dry_run:
            project.require_room_for_artifacts()
            if self._plan is not None and (options.tune or self._plan.before != self._plan.after):
                require_writable(self._plan.manifest)
        self._cpu_levels = self._find_cpu_levels()
        self._networks = self._declared_networks() if own.networks else None
        self.scan = Scan(project.rust_folder)
        if self._manifest is None and not self.scan.sources.files:
            raise StrettoError(f"{project.rust_folder}: holds no Rust. Run Phase 2 first (`stretto run`).")
        self._scanned = ScanResult([], [], 0)
        self._rewriting: Rewriting | None = None
        self._dispatch: Dispatch | None = None
        self._tuning: Tuning | None = None
        self._resources = ExitStack()
        self.report = Report(
            project=printable(project.folder),
            rust_folder=project.relative(project.rust_folder),
            dry_run=options.dry_run,
            settings=self.settings,
            warnings=project.warnings + _unused_flags(options),
        )
        self.handover = Handover(project, options, self.report)

    @contextmanager
    def recorded(self) -> Iterator[None]:
        """Hold the project, and record in its state how the run began and ended."""
        with self._resources:
            if not self.options.dry_run:
                self._resources.enter_context(
                    holding.in_phase(self.project, "Optimization", self.handover.write_failure)
                )
            try:
                yield
            except StrettoError as error:
                self.report.status, self.report.error = "failed", printable(error)
                raise error.with_report(self.report) from error.__cause__

    def find_targets(self, summaries: Iterable[list[FileSummary]]) -> None:
        self._scanned = self.scan.join(summaries)
        self.report.files_scanned = self._scanned.files
        self.report.contractions = self._scanned.contractions
        self.report.warnings += self._scanned.warnings
        self.report.warnings += apply_hints(self._scanned.targets, self.project.config.stretto.hints)

    def profile_workloads(self) -> None:
        """With `--rewrite`: build and run the program as it is. What is seen then ranks and sizes the targets."""
        if self._plan is None or self._manifest is None:
            self.report.rewrite = Rewrite("nothing_to_run", f"{self._why_no_plan}, so nothing can be built")
            return
        # Imported here, since a run that only plans should start in a fraction of a second.
        from stretto.engine.rewrite.brief import Brief
        from stretto.engine.rewrite.sources import editable_among
        from stretto.engine.rewrite.stage import Rewriting

        brief = Brief.of(self.project.config, self.options, self.settings, self._budget.rewriting_deadline)
        self._rewriting = rewriting = Rewriting(self._rig, self._plan, brief)
        self.report.rewrite = rewriting.record
        editable, warnings = editable_among(self.scan.sources.files, self.project, will_write=not self.options.dry_run)
        self.report.warnings += warnings
        rewriting.examine(self._workloads, editable, set(map(observed.key_of, self._scanned.targets)))
        if rewriting.profile is not None:
            observed.resize_and_rank(self._scanned.targets, rewriting.profile)

    def benchmark(self, measure: Measure) -> None:
        limits = self.project.config.stretto.benchmark
        self._routing.measure(measure, limits.model_copy(update={"budget_seconds": self._budget.benchmark_seconds}))

    def route(self) -> None:
        routing, report = self._routing, self.report
        report.warnings += routing.warnings
        report.gpu_paths = [
            path
            for path in (self.handover.last.gpu_paths if self.handover.last else ())
            if path.mark.encode() in (content_of(self.project.rust_folder / path.file) or b"")
        ]
        report.machine, report.benchmarks = Machine(routing.machine.cpu, routing.machine.gpu), routing.benchmarks
        report.targets, report.thresholds, report.curves = routing.targets(), routing.thresholds(), routing.curves()
        if self._rewriting is not None and self._rewriting.profile is not None:
            observed.add_times(report.targets, self._rewriting.profile)

    def plan_networks(self, workplace: "Workplace | None" = None) -> None:
        """Those that the config declares. By default, on this machine."""
        if self._networks is not None:
            self.report.warnings += self._networks.plan(workplace)
            self.report.networks = [run.plan for run in self._networks.runs]

    def rewrite(self) -> None:
        """With `--rewrite`: find, in the copy, the edits that are worth keeping."""
        if self._rewriting is not None:
            last = self.handover.last
            self._rewriting.search(last.searched if last else None)
            self.report.warnings += self._rewriting.warnings
            self._add_routes(self._rewriting)
        record = self.report.rewrite
        if record is not None and record.outcome not in ("rewritten", "already_searched", "no_candidates", "no_gain"):
            self.report.warnings.append(f"Nothing was rewritten or verified: {record.reason}.")

    def check_gpu(self, checker: "Checker") -> None:
        """With `--rewrite`: have a GPU worker run the GPU paths that this machine could not."""
        from stretto.engine.dispatch.errand import Errand

        rewriting, paths = self._rewriting, self.report.gpu_paths
        if rewriting is None or rewriting.baseline is None or all(path.status != "unverified" for path in paths):
            return
        build = (rewriting.kept or rewriting.baseline).build
        checked = checker(lambda: Errand(self.project, self._rig, build, paths, self.handover.tolerance()))
        self.report.gpu_paths = checked or paths
        if failed := [path for path in checked or () if path.status == "failed"]:
            raise StrettoError(f"{failed[0]}. Nothing was changed. Run again without the GPU.")

    def tune(self, builder: "Builder") -> None:
        """With `--tune`: find the build settings that suit the sources as rewriting leaves them."""
        from stretto.engine.tune.stage import Brief, Tuning

        record = self.report.tune = Tune()
        if self._plan is None:
            record.outcome, record.reason = "nothing_to_run", f"{self._why_no_plan}, so nothing can be built"
        else:
            brief = Brief(self._cpu_levels, self.project.config.stretto.tune.pgo, self._budget.tuning_deadline())
            self._tuning = tuning = Tuning(self._rig, self._plan, brief, record)
            if self._rewriting is None:
                tuning.examine(
                    self._workloads, insists_on_profile=self.options.names_profile(self.project.config.optimization)
                )
            else:
                tuning.follow(self._rewriting)
            tuning.run(builder)
            self.report.warnings += tuning.warnings
        if record.outcome not in ("tuned", "no_gain"):
            self.report.warnings.append(f"Nothing was tuned: {record.reason}.")

    def apply(self) -> None:
        """The one step that changes the user's files."""
        # Planned afresh, in case someone edited the manifest while we were benchmarking.
        profile = self._plan = self._plan_profile()
        if profile is None:
            self.report.warnings.append(f"{self._why_no_plan}, so no profile was applied.")
            return
        stages = [stage for stage in (self._rewriting, self._tuning) if stage is not None]
        is_applied = not any(stage.keeps_own_profile for stage in stages)
        if self._tuning is not None and self._tuning.keys is not None:
            profile = self._plan = plan_tuned(profile, self._tuning.keys)
            is_applied = True
        manifest = Change(
            profile.manifest, profile.before.encode(), (profile.after if is_applied else profile.before).encode()
        )
        built_by = self._dispatch.build_files(manifest) if self._dispatch else [manifest]
        wanted = [*built_by, *(change for stage in stages for change in stage.changes)]
        needed = [change for change in wanted if change.before != change.after]
        name, diff = self.project.relative(profile.manifest), changes.patch_of([manifest], self.project.folder)
        self.report.profile = AppliedProfile(profile.name, name, profile.keys, diff) if is_applied else None
        self.report.patch = changes.patch_of(needed, self.project.folder)
        self.report.warnings += [*map(printable, profile.warnings), *warnings_about(self.report.gpu_paths)]
        if self._tuning is not None:
            self._tuning.record.files = [self.project.relative(change.path) for change in self._tuning.changes]
        if needed and not self.options.dry_run:
            self.handover.write_edits(needed, self._basis())

    def emit(self) -> None:
        if not self.options.dry_run:
            self.handover.write_reports(self._basis())

    def _add_routes(self, rewriting: "Rewriting") -> None:
        from stretto.engine.dispatch.requests import requests_for
        from stretto.engine.dispatch.stage import Dispatch

        self._dispatch = dispatch = Dispatch(self._rig, rewriting, self.settings)
        requests = requests_for(self.report.targets, self._routing.costs, self.settings)
        dispatch.run(requests, self._budget.rewriting_deadline)
        self.report.gpu_paths += dispatch.paths
        self.report.warnings += dispatch.warnings

    def _declared_networks(self) -> "Declared":
        from stretto.engine.contraction.declared import Declared

        config, networks = self.project.folder / CONFIG_NAME, self.project.config.stretto.networks
        return Declared(config, networks, enable_gpu=self.settings.enable_gpu, may_time=self.options.benchmark)

    def _plan_profile(self) -> ProfilePlan | None:
        if self._manifest is None:
            return None
        found = plan_profile(self._manifest, self.settings.profile, keeps_tuned=self.options.profile is None)
        return None if changes.is_foreign(self.project, found.manifest) else found

    @property
    def _why_no_plan(self) -> str:
        if self._manifest is None:
            return f"{printable(self.project.rust_folder)} has no Cargo.toml"
        return f"{printable(find_workspace(self._manifest).root.path)} is a link to a file outside the project"

    def _find_cpu_levels(self) -> list[str]:
        self.options.require_consistent()
        name = self.options.target_cpu or self.project.config.stretto.tune.target_cpu
        if not (name and self.options.tune and self._manifest):
            return []
        return Toolchain(self.project.rust_folder).levels_up_to(name)

    @cached_property
    def _routing(self) -> Routing:
        return Routing(self._scanned.targets, self.settings, self._machine)

    @cached_property
    def _rig(self) -> "Rig":
        from stretto.engine.workloads.rig import rig_for

        assert self._manifest is not None
        return self._resources.enter_context(rig_for(self.project, self._manifest))

    def _fingerprint(self) -> str | None:
        if self._rewriting is None or self._plan is None:
            return self.handover.last.searched if self.handover.last else None
        plan, amend = self._plan, self._rig.sandbox.amendments.get(self._plan.manifest, bytes)
        left, planned = (
            amend(text.encode()).decode() for text in (plan.after if self.report.profile else plan.before, plan.after)
        )
        return self._rewriting.fingerprint(left, planned)

    def _basis(self) -> Basis:
        files = [*self.scan.sources.build_files, *(self._plan.build_files if self._plan else [])]
        files += [change.path for change in self._tuning.changes] if self._tuning else []
        return Basis(self._scanned.hashes, files, self._fingerprint())


def _unused_flags(options: Options) -> list[str]:
    needs_rewrite = {"--float relaxed": options.floats == "relaxed", "--tolerance": options.tolerance is not None}
    return [
        f"{flag} has no effect without --rewrite." for flag, on in needs_rewrite.items() if on and not options.rewrite
    ]


def run_directly(run: Optimization) -> Report:
    """All the stages in this process."""
    with run.recorded():
        run.find_targets(run.scan.summarize_here())
        if run.options.rewrite:
            run.profile_workloads()
        run.benchmark(lambda orders: [benchmark(*each, progress.current()) for each in orders.items()])
        run.route()
        run.plan_networks()
        if run.options.rewrite:
            run.rewrite()
        if run.options.tune:
            from stretto.engine.cargo.jobs import run_here

            run.tune(run_here)
        run.apply()
        run.emit()
    return run.report
