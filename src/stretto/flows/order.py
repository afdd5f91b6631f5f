"""The order of all work. It is written here alone, and imports no Prefect.

An executor decides where each stage runs: in this process for `--direct`, and as a task in a flow. A stage is a
function from frozen values to a frozen value, and `stage(...)` adds what it found to the report.
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from stretto.commands import diagnose as sampling
from stretto.fleet.repository_job import RepositoryJob
from stretto.flows.recording import recording
from stretto.model.diagnosis import DiagnoseOptions, DiagnoseReport
from stretto.model.pipeline import Transpiled
from stretto.model.reports import Report, RunReport, ValidationReport
from stretto.model.settings import Options, RunOptions, ValidationOptions
from stretto.phases.optimize import (
    diagnosing,
    output,
    own_timing,
    profiling,
    rewriting,
    routing,
    scanning,
    series,
    tuning,
)
from stretto.phases.optimize import job as optimizing
from stretto.phases.pipeline import dry_run
from stretto.phases.pipeline.branching import NewBranch
from stretto.phases.pipeline.running import Pipeline
from stretto.phases.transpile import stages as transpiling
from stretto.phases.transpile.transpiler import transpiler_of
from stretto.phases.validate import job as validating
from stretto.phases.validate import stages as checks
from stretto.phases.validate.versions import build_both
from stretto.project import last_build, locking
from stretto.project.layout import open_project
from stretto.tasks.direct import Executor
from stretto.trade_offs.stage import Traded
from stretto.trials import workloads
from stretto.trials.testbed import open_testbed


def transpile(folder: Path, options: RunOptions, executor: Executor) -> Transpiled:
    """Phase 2."""
    named = options.transpiler
    project, stage = open_project(folder, transpiles=named is not None), executor.stage
    transpiler = transpiler_of(project, named)
    configs = workloads.from_flags(options.workloads, options.binary, project.config.stretto.workloads)
    with locking.in_phase(project, "Transpilation", lambda _: None):
        written = stage(transpiling.transpile, project, transpiler, configs)
        checked = stage(transpiling.check_build, project, written)
        return stage(transpiling.write_output, project, checked)


def optimize(folder: Path, options: Options, executor: Executor) -> Report:
    """Phase 3."""
    if options.branch is not None and not options.dry_run:
        branch = NewBranch(open_project(folder), options.branch, transpiles=False)
        return branch.made_by(
            RunOptions(**vars(options)), lambda copy, own: optimize(copy, own.for_optimizing, executor)
        )
    job = optimizing.open_job(folder, options)
    with recording(job.project, optimizing.blank_report(job), executor) as stage:
        snapshot = stage(scanning.read_project, job)
        scanned = stage(scanning.find_targets, job, snapshot, executor.scan)
        builds = options.runs_code and job.plan is not None
        with open_testbed(job.project, job.manifest) if builds and job.manifest else nullcontext() as testbed:
            profiled = rewritten = tuned = None
            traded = Traded()
            if options.rewrite:
                profiled = stage(profiling.profile_workloads, job, testbed, snapshot, scanned, executor)
            benchmarked = stage(routing.measure_backends, job, scanned, profiled, executor.benchmark)
            routed = stage(routing.route, job, benchmarked)
            if job.project.config.stretto.networks:
                from stretto.phases.optimize.networks import plan_networks  # it loads NumPy

                stage(plan_networks, job.project, options, job.settings, executor, stage.report)
            if profiled is not None:
                rewritten = stage(rewriting.rewrite, job, snapshot, profiled, routed)
                stage(rewriting.verify_gpu_paths, snapshot, rewritten, executor.send, stage.report)
                if rewritten.kept is not None:
                    stage(own_timing.time_own_code, job, profiled, routed, rewritten, executor.send, stage.report)
            if options.tune or job.trade_offs:
                start = stage(tuning.find_start, job, testbed, rewritten, executor)
                traded = stage(tuning.weigh_trade_offs, job, snapshot, start) if job.trade_offs else traded
                tuned = stage(tuning.tune, job, start, traded) if options.tune else None
            if rewritten is not None and diagnosing.gained_little(rewritten):
                stage(diagnosing.diagnose_rest, job, snapshot, rewritten)
            found = stage.report.warned(executor.warnings)
            applied = stage(output.apply_changes, job, testbed, snapshot, scanned, rewritten, traded, tuned, found)
            if options.in_commits:
                stage(series.split_into_commits, job, profiled, rewritten, traded, applied)
            stage(output.emit_artifacts, job, applied)
            if applied.handoff is not None:
                executor.publish_handoff(applied.report.project, applied.handoff)
    return applied.report


def validate(folder: Path, options: ValidationOptions, executor: Executor) -> ValidationReport:
    """Phase 4. Raises unless it passes."""
    job = validating.open_job(folder, options)
    blank = validating.blank_report(job)
    with recording(job.project, blank, executor) as stage, open_testbed(job.project, job.manifest) as testbed:
        versions = stage(build_both, job, testbed, executor)
        stage(checks.cargo_test, job, testbed, versions, stage.report)
        compared = stage(checks.compare_behaviour, job, testbed, versions)
        stage(checks.measure_speedup, versions, compared, stage.report)
        if options.history is not None:
            stage(checks.compare_with_last_run, job, versions, compared, stage.report)
        return stage(checks.emit_validation, job, testbed, versions, compared, stage.report).require_ok()


def diagnose(folder: Path, options: DiagnoseOptions, executor: Executor) -> DiagnoseReport:
    """`stretto diagnose`."""
    job, stage = sampling.open_job(folder, options), executor.stage
    with open_testbed(job.project, job.manifest) as testbed:
        build = stage(sampling.build_with_lines, job, testbed)
        sampled = stage(sampling.sample_workloads, job, testbed, build)
        found = stage(sampling.find_causes, job, testbed, build, sampled)
        return stage(sampling.emit_diagnosis, job, testbed, found)


@dataclass(frozen=True)
class Phases:
    """In a flow, each is a subflow."""

    transpile: Callable[[Path, RunOptions], Transpiled] = lambda folder, options: transpile(folder, options, Executor())
    optimize: Callable[[Path, Options], Report] = lambda folder, options: optimize(folder, options, Executor())
    validate: Callable[[Path, ValidationOptions], ValidationReport] = lambda folder, own: validate(
        folder, own, Executor()
    )


def run_phases(pipeline: Pipeline, phases: Phases) -> RunReport:
    """Those that are due."""
    with pipeline.recorded():
        pipeline.transpile(phases.transpile)
        with pipeline.rolled_back_on_failure():
            pipeline.optimize(phases.optimize)
            pipeline.validate(phases.validate)
    return pipeline.report


def run(folder: Path, options: RunOptions, phases: Phases) -> RunReport:
    """`stretto run`."""
    pipeline = Pipeline(folder, options)

    def on_copy(copy: Path, own: RunOptions) -> RunReport:
        return run_phases(Pipeline(copy, replace(own, dry_run=True, branch=None)), phases)

    if options.dry_run:
        return dry_run.on_copy(pipeline.project, options, on_copy)
    if pipeline.branch is not None:
        return pipeline.branch.made_by(options, on_copy)
    return run_phases(pipeline, phases)


def repository(job: RepositoryJob, executor: Executor) -> RunReport:
    """One repository of a batch. Its phases run on a copy, in a process of their own."""
    packed, own = executor.stage(job.pack), job.repository
    outcome = executor.run_phases(packed, last_build.read(own.path), own.limits, wants_gpu=job.wants_gpu)
    return executor.stage(job.deliver, outcome).require_ok()


def repository_directly(job: RepositoryJob, failure: Exception | None) -> None:
    if failure is None:
        repository(job, Executor())
