"""`stretto check-gpu`: verifies the GPU paths that Phase 3 could not, and says so in its report and hand-off."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from stretto.base import progress
from stretto.base.errors import StrettoError, UsageError
from stretto.base.files import digest
from stretto.base.stored import read_record
from stretto.cargo.build import BuildError, Executable
from stretto.model.gpu_paths import GpuPath, warnings_about
from stretto.model.reports import RUN_PAGE, Report, to_json
from stretto.offload import checking
from stretto.offload.jobs import ProgramJob, Sender
from stretto.project import locking
from stretto.project.handoff import read_handoff, require_fresh
from stretto.project.layout import open_project
from stretto.report import pages
from stretto.trials import workloads
from stretto.trials.testbed import Build, Testbed, open_testbed
from stretto.trials.workloads import NothingToRunError, Workload


class GpuCheck:
    """Making it checks every input, and changes nothing."""

    def __init__(self, path: Path, executable: Path | None) -> None:
        self.project = project = open_project(path)
        self._handoff, self.executable = read_handoff(project), executable and executable.absolute()
        require_fresh(project, self._handoff)
        if not self._handoff.gpu_paths:
            raise StrettoError("The project has no GPU path. `stretto optimize --rewrite --enable-gpu` adds them.")
        self._configs = workloads.from_flags(
            self._handoff.workloads, self._handoff.binary, project.config.stretto.workloads
        )
        if executable is not None and not executable.is_file():
            raise UsageError(f"--executable: {executable} is no file. Give the project's release binary.")

    def run(self, send: Sender | None = None) -> Report:
        """Raises unless every path is verified."""
        project, manifest = self.project, self.project.find_manifest()
        assert manifest is not None
        with (
            locking.lock_project(project),
            open_testbed(project, manifest) as testbed,
            progress.stage("Checking on the GPU"),
        ):
            build, handoff = self._build(testbed), self._handoff
            check = partial(checking.check, paths=handoff.gpu_paths, tolerance=handoff.tolerance)
            paths = (
                send("check-gpu", "gpu", lambda: ProgramJob(testbed, [build], check)) if send else check(testbed, build)
            )
            if paths is None:
                raise StrettoError("The cluster has no worker with the resource GPU=1. Start one, and run again.")
            require_fresh(project, self._handoff)
            report = self._recorded(paths)
        if problems := [f"{path}." for path in paths if path.status != "verified"]:
            raise StrettoError("\n".join(problems)).with_report(report)
        return report

    def _build(self, testbed: Testbed) -> Build:
        if (path := self.executable) is not None:
            given = Executable(
                path, testbed.sandbox.inside(testbed.folder), path.name, frozenset(["bin"]), is_test=False
            )
            own = [each for each in self._configs if not (each.tests or each.bench or each.example)]
            return Build(
                {Workload(workloads.name_of(each, path.name), each, "bin", path.name, ()): [given] for each in own}
            )
        try:
            testbed.plan(self._configs, {})
            return testbed.build({})
        except BuildError as error:
            raise error.for_user() from error
        except NothingToRunError as error:
            raise StrettoError(f"There is nothing to run: {error}.") from error

    def _recorded(self, paths: list[GpuPath]) -> Report:
        file, write = self.project.artifacts / "report.json", self.project.write_artifact
        report = read_record(file, Report, "Run `stretto optimize` again.")
        outdated = warnings_about(report.gpu_paths)
        warnings = [each for each in report.warnings if each not in outdated] + warnings_about(paths)
        content = to_json(report := replace(report, warnings=warnings, gpu_paths=paths))
        hashes = {**self._handoff.sha256, self.project.relative(file): digest(content)}
        write("report.json", content)
        write("handoff.json", to_json(replace(self._handoff, gpu_paths=paths, sha256=hashes)))
        write(RUN_PAGE, pages.run_page(report))
        return report
