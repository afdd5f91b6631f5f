"""Writes what Phase 3 leaves behind: its edits, in one step with their hand-off, and then its reports."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path

from stretto.engine.errors import StrettoError
from stretto.engine.files import Contents
from stretto.engine.project import holding, undo
from stretto.engine.project.changes import Change, contents_after
from stretto.engine.project.layout import Project
from stretto.engine.project.settings import Options
from stretto.engine.report import pages
from stretto.engine.report.records import Decision, Handoff, Report, to_json
from stretto.engine.validate.handoff import hashes_after, read_handoff
from stretto.engine.workloads.tolerance import Tolerance


@dataclass(frozen=True)
class Basis:
    """What the run's results rest on, and the hand-off vouches for."""

    source_hashes: Mapping[str, str]
    build_files: Sequence[Path]
    searched: str | None
    """The fingerprint of a finished search for rewrites."""


class Handover:
    def __init__(self, project: Project, options: Options, report: Report) -> None:
        self._project, self._options, self._report = project, options, report
        self.written: Handoff | None = None

    @cached_property
    def last(self) -> Handoff | None:
        """An earlier run's."""
        with suppress(StrettoError):
            return read_handoff(self._project)
        return None

    def tolerance(self) -> Tolerance | None:
        """An earlier run's edits are still there, and Phase 4 compares with the sources before all of them."""
        records = (self._report.rewrite, self.last)
        found = [each.tolerance for each in records if each is not None and each.tolerance is not None]
        return reduce(Tolerance.joined, found) if found else None

    def write_edits(self, edits: list[Change], basis: Basis) -> None:
        """With the hand-off, since it alone tells a later run how far these edits may round."""
        project, report = self._project, self._report
        handoff = self._handoff_after(contents_after(edits), basis)
        along = [
            Change.to(project.artifacts / "handoff.json", to_json(handoff)),
            Change.to(project.artifacts / "validation.json", None),
        ]
        try:
            undo.apply(project, edits, [*along, *holding.setting_back(project, "Validation")])
        except BaseException:
            report.profile, report.patch = None, ""
            for stage in (report.rewrite, report.tune):
                if stage is not None:
                    stage.files = []
            raise
        self.written = handoff

    def write_reports(self, basis: Basis) -> None:
        report, write = self._report, self._project.write_artifact
        if self.written is None:
            self.written = self._handoff_after({}, basis)
            write("handoff.json", to_json(self.written))
        write("profile.diff", report.profile.diff.encode() if report.profile else b"")
        write("changes.diff", report.patch.encode())
        write(pages.RUN_PAGE, pages.run_page(report))
        # Last, so that a hand-off that matches its hashes vouches for everything before it.
        write("report.json", to_json(report))

    def write_failure(self, message: str) -> None:
        self._report.status, self._report.error = "failed", message
        self._project.write_artifact("report.json", to_json(self._report))

    def _handoff_after(self, contents: Contents, basis: Basis) -> Handoff:
        report, report_path = self._report, self._project.artifacts / "report.json"
        contents = {**contents, report_path: to_json(report)}
        return Handoff(
            rust_folder=report.rust_folder or ".",
            sha256=hashes_after(self._project, contents, basis.source_hashes, [report_path, *basis.build_files]),
            profile=report.profile,
            workloads=list(self._options.workloads),
            binary=self._options.binary,
            searched=basis.searched,
            tolerance=self.tolerance(),
            gpu_paths=report.gpu_paths,
            decisions=[
                Decision(each.file, each.line, each.column, each.function, each.pattern, each.selected, each.basis)
                for each in report.targets
            ],
        )
