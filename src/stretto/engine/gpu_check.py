"""`stretto check-gpu`: verifies the GPU paths that Phase 3 could not, and says so in its report and hand-off."""

from pathlib import Path

from stretto.engine import progress
from stretto.engine.cargo.build import BuildError, Executable
from stretto.engine.dispatch import checking
from stretto.engine.dispatch.errand import Checker, Errand
from stretto.engine.dispatch.records import GpuPath, warnings_about
from stretto.engine.errors import StrettoError, UsageError
from stretto.engine.files import digest
from stretto.engine.project import holding
from stretto.engine.project.layout import open_project
from stretto.engine.report import pages
from stretto.engine.report.records import Report, to_json
from stretto.engine.stored import read_record
from stretto.engine.validate.handoff import read_handoff, require_fresh
from stretto.engine.workloads import plan
from stretto.engine.workloads.plan import NothingToRunError, Workload
from stretto.engine.workloads.rig import Build, Rig, rig_for


class GpuCheck:
    """Making it checks every input, and changes nothing."""

    def __init__(self, path: Path, executable: Path | None) -> None:
        self.project = project = open_project(path)
        self._handoff, self.executable = read_handoff(project), executable and executable.absolute()
        require_fresh(project, self._handoff)
        if not self._handoff.gpu_paths:
            raise StrettoError("The project has no GPU path. `stretto optimize --rewrite --enable-gpu` adds them.")
        self._configs = plan.from_flags(self._handoff.workloads, self._handoff.binary, project.config.stretto.workloads)
        if executable is not None and not executable.is_file():
            raise UsageError(f"--executable: {executable} is no file. Give the project's release binary.")

    def run(self, checker: Checker | None = None) -> Report:
        """Raises unless every path is verified."""
        project, manifest = self.project, self.project.find_manifest()
        assert manifest is not None
        with holding.held(project), rig_for(project, manifest) as rig, progress.stage("Checking on the GPU"):
            arguments = (rig, self._build(rig), self._handoff.gpu_paths, self._handoff.tolerance)
            paths = checker(lambda: Errand(project, *arguments)) if checker else checking.check(*arguments)
            if paths is None:
                raise StrettoError("The cluster has no worker with the resource GPU=1. Start one, and run again.")
            require_fresh(project, self._handoff)
            report = self._recorded(paths)
        if problems := [f"{path}." for path in paths if path.status != "verified"]:
            raise StrettoError("\n".join(problems)).with_report(report)
        return report

    def _build(self, rig: Rig) -> Build:
        if (path := self.executable) is not None:
            given = Executable(path, rig.sandbox.inside(rig.folder), path.name, frozenset(["bin"]), False, False)
            own = [each for each in self._configs if not (each.tests or each.bench or each.example)]
            return Build({Workload(plan.name_of(each, path.name), each, "bin", path.name, ()): [given] for each in own})
        try:
            rig.plan(self._configs, {})
            return rig.build({})
        except BuildError as error:
            raise error.for_user() from error
        except NothingToRunError as error:
            raise StrettoError(f"There is nothing to run: {error}.") from error

    def _recorded(self, paths: list[GpuPath]) -> Report:
        file, write = self.project.artifacts / "report.json", self.project.write_artifact
        report = read_record(file, Report, "Run `stretto optimize` again.")
        outdated = warnings_about(report.gpu_paths)
        report.warnings = [each for each in report.warnings if each not in outdated] + warnings_about(paths)
        report.gpu_paths = self._handoff.gpu_paths = paths
        self._handoff.sha256[self.project.relative(file)] = digest(content := to_json(report))
        write("report.json", content)
        write("handoff.json", to_json(self._handoff))
        write(pages.RUN_PAGE, pages.run_page(report))
        return report
