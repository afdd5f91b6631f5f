"""The stages of `stretto diagnose`. They work in a copy, and write nothing but their reports."""

from dataclasses import dataclass
from pathlib import Path

from stretto.base import progress
from stretto.base.errors import StrettoError, explained
from stretto.base.files import printable, require_writable, write_atomically
from stretto.cargo.build import BuildError
from stretto.model.config import WorkloadConfig
from stretto.model.diagnosis import (
    DIAGNOSIS_PAGE,
    PROFILE_FILE,
    DiagnoseOptions,
    DiagnoseReport,
    RuleNote,
)
from stretto.model.reports import to_json
from stretto.model.settings import Options, Settings
from stretto.project.layout import Project, open_project
from stretto.report import pages, speedscope
from stretto.scan.sources import find_sources
from stretto.search.diagnosis.advice import offered_by_rules
from stretto.search.diagnosis.attribution import Function
from stretto.search.diagnosis.stage import Diagnosed, diagnosed
from stretto.search.settings import SearchSettings
from stretto.search.sources import Sources
from stretto.trials import workloads
from stretto.trials.sampling import samplers, stacks
from stretto.trials.sampling.samplers import Sampler
from stretto.trials.sampling.stacks import Stacks
from stretto.trials.testbed import Build, Testbed
from stretto.trials.workloads import NothingToRunError

_SAMPLING_SECONDS = 4


@dataclass(frozen=True)
class DiagnoseJob:
    project: Project
    manifest: Path
    workloads: list[WorkloadConfig]
    sampler: Sampler
    out: Path | None


def open_job(path: Path, options: DiagnoseOptions) -> DiagnoseJob:
    """Checks every input."""
    project, out = open_project(path), Path(options.out) if options.out else None
    wanted = workloads.from_flags(options.workloads, options.binary, project.config.stretto.workloads)
    project.require_rust()
    if (manifest := project.find_manifest()) is None:
        raise StrettoError(f"{printable(project.rust_folder)} has no Cargo.toml, so nothing can be built. Add one.")
    if out is None:
        project.require_room_for_artifacts()
    else:
        require_writable(out / DIAGNOSIS_PAGE)
    return DiagnoseJob(project, manifest, wanted, samplers.chosen(options.sampler), out)


def build_with_lines(job: DiagnoseJob, testbed: Testbed) -> Build:
    try:
        with progress.stage("Building with debug information"):
            testbed.plan(job.workloads, {})
            return stacks.build_for_sampling(testbed, {}, job.sampler)
    except NothingToRunError as error:
        raise StrettoError(f"There is nothing to run: {error}.") from error
    except BuildError as error:
        raise error.for_user() from error


def sample_workloads(job: DiagnoseJob, testbed: Testbed, build: Build) -> Stacks:
    with progress.stage("Sampling the workloads"):
        return stacks.sample(testbed, build, testbed.workloads, job.sampler, _SAMPLING_SECONDS)


def find_causes(job: DiagnoseJob, testbed: Testbed, build: Build, sampled: Stacks) -> Diagnosed:
    config, files = (
        job.project.config,
        {each.name: Path(each.path) for each in find_sources(job.project.rust_folder).files},
    )

    def notes(hot: list[Function]) -> dict[Function, list[RuleNote]]:
        settings = SearchSettings.of(config, Options(), Settings.of(config, Options()), None)
        checks = any(each.checks_overflow for each in build.every_executable())
        sources = Sources(testbed, files, settings.limits, checks_overflow=checks, will_write=False, compiled={})
        return offered_by_rules(sources, hot, settings.skipped_rules)

    with progress.stage("Reading the hot functions"):
        return diagnosed(testbed, files, {}, job.sampler.name, sampled, notes)


def emit_diagnosis(job: DiagnoseJob, testbed: Testbed, found: Diagnosed) -> DiagnoseReport:
    project, folder = job.project, job.out or job.project.artifacts
    report = DiagnoseReport(
        **vars(found.diagnosis),
        warnings=[*project.warnings, *testbed.sandbox.warnings, *found.warnings],
        project=printable(project.folder),
        workloads=[each.name for each in testbed.workloads],
        page=printable(folder / DIAGNOSIS_PAGE),
        profile=printable(folder / PROFILE_FILE),
    )
    written = {
        PROFILE_FILE: speedscope.profile_file(printable(project.folder.name), found.stacks),
        DIAGNOSIS_PAGE: pages.diagnosis_page(report),
        "diagnosis.json": to_json(report),
    }
    for name, content in written.items():
        if job.out is None:
            project.write_artifact(name, content)
        else:
            with explained(folder, "cannot be written"):
                folder.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / name, content)
    return report
