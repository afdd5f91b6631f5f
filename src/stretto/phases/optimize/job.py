"""What one run of Phase 3 is asked to do, checked before any work begins."""

from dataclasses import dataclass
from pathlib import Path

from stretto.base import cache, clock
from stretto.base.capacity import ClusterSize, usable_cores
from stretto.base.errors import StrettoError
from stretto.base.files import printable, require_writable
from stretto.base.timing_lock import WaitMeter
from stretto.cargo.jobs import builds_at_once
from stretto.cargo.profile_plan import ProfilePlan, plan_profile
from stretto.cargo.toolchain import Toolchain
from stretto.cargo.workspace import find_workspace
from stretto.measure.profile_file import read_profile
from stretto.model.config import WorkloadConfig
from stretto.model.flags import flags_of
from stretto.model.reports import Report
from stretto.model.settings import Options, Settings
from stretto.model.timings import MachineProfile
from stretto.model.trade_offs import GIVES_UP, TradeOffName
from stretto.phases.optimize.budget import Budget
from stretto.project import changes, locking, state
from stretto.project.layout import Project, open_project
from stretto.scan.scanner import SHARD_BYTES
from stretto.scan.sources import Sources, find_sources
from stretto.trials import workloads


@dataclass(frozen=True)
class Job:
    project: Project
    options: Options
    settings: Settings
    workloads: list[WorkloadConfig]
    budget: Budget
    waits: WaitMeter
    machine: MachineProfile | None
    """The one to route for, if it is not this one."""
    manifest: Path | None
    plan: ProfilePlan | None
    cpu_levels: list[str]
    sources: Sources

    @property
    def names_profile(self) -> bool:
        return self.options.names_profile(self.project.config.optimization)

    @property
    def trade_offs(self) -> dict[TradeOffName, bool]:
        """Those to measure, with whether each is allowed. The allowed come first, as the others build on them."""
        allowed = self.options.allowed(self.project.config) if self.options.runs_code else ()
        offers = self.options.tune and self.project.config.stretto.tune.trade_offs
        names = sorted(GIVES_UP, key=lambda name: name not in allowed)
        return {name: name in allowed for name in names if offers or name in allowed}

    @property
    def cluster_size(self) -> ClusterSize:
        # A worker process takes as long to start as two shards take to scan.
        processes = min(sum(each.size for each in self.sources.files) // (3 * SHARD_BYTES), usable_cores(), 8)
        threads = builds_at_once() if self.options.runs_code else 1
        return ClusterSize(processes if processes > 1 else 0, self.settings.enable_gpu, threads)

    @property
    def why_no_plan(self) -> str:
        if self.manifest is None:
            return f"{printable(self.project.rust_folder)} has no Cargo.toml"
        return f"{printable(find_workspace(self.manifest).root.path)} is a link to a file outside the project"


def open_job(path: Path, options: Options) -> Job:
    """Finishes what a killed run left, and checks every input."""
    project = open_project(path)
    if not options.dry_run:
        locking.recover(project)
    own, settings = project.config.stretto, Settings.of(project.config, options)
    wanted = workloads.from_flags(options.workloads, options.binary, own.workloads)
    budget = Budget(options, own, clock.now(), has_trade_offs=bool(options.allowed(project.config)))
    machine = read_profile(Path(options.machine)) if options.machine else None
    state.require_completed(project.state_file, "Transpilation")
    project.require_rust()
    plan = planned_profile(project, options, manifest := project.find_manifest())
    if not options.dry_run:
        project.require_room_for_artifacts()
        if plan is not None and (options.tune or plan.before != plan.after):
            require_writable(plan.manifest)
    options.require_consistent()
    cache.limit_bytes()
    cpu = options.target_cpu or own.tune.target_cpu
    levels = Toolchain(project.rust_folder).levels_up_to(cpu) if cpu and options.tune and manifest else []
    if own.networks:
        from stretto.phases.optimize.networks import declared_networks  # it loads NumPy

        declared_networks(project, options, settings)
    sources = find_sources(project.rust_folder)
    if manifest is None and not sources.files:
        raise StrettoError(f"{project.rust_folder}: holds no Rust. Run Phase 2 first (`stretto run`).")
    return Job(project, options, settings, wanted, budget, WaitMeter(), machine, manifest, plan, levels, sources)


def planned_profile(project: Project, options: Options, manifest: Path | None) -> ProfilePlan | None:
    if manifest is None:
        return None
    name, is_named = Settings.of(project.config, options).profile, options.names_profile(project.config.optimization)
    found = plan_profile(manifest, name, keeps_tuned=options.profile is None, is_named=is_named)
    return None if changes.is_foreign(project, found.manifest) else found


def blank_report(job: Job) -> Report:
    project, options = job.project, job.options
    needs_rewrite = {"--float relaxed": options.floats == "relaxed", "--tolerance": options.tolerance is not None}
    unused = [f"{flag} has no effect without --rewrite." for flag, is_given in needs_rewrite.items() if is_given]
    unused = [] if options.rewrite else unused
    unused += ["--allow has no effect without --rewrite or --tune."] * (bool(options.allow) and not options.runs_code)
    return Report(
        project=printable(project.folder),
        rust_folder=project.relative(project.rust_folder),
        dry_run=options.dry_run,
        flags=flags_of(options),
        settings=job.settings,
        warnings=project.warnings + unused,
    )
