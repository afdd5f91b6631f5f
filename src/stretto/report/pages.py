"""The self-contained HTML reports. The templates escape all that they are given, and hold no scripts."""

from functools import cache
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from stretto.base import units
from stretto.base.diffs import split_lines
from stretto.model.diagnosis import DiagnoseReport
from stretto.model.reports import BatchReport, Report, RunReport
from stretto.report import charts, contractions, diagnoses, verdicts, wording

if TYPE_CHECKING:
    from jinja2 import Environment

MAX_WARNINGS = 50
# A browser freezes on a page of thousands of rows. The files in `.stretto` are always whole.
MAX_ROWS = 200
_MAX_DIFF_LINES = 5000
# A longer diff of one file starts folded.
_OPEN_DIFF_LINES = 120


def run_page(report: Report) -> bytes:
    run = report if isinstance(report, RunReport) else None
    edits = wording.edit_rows(report.rewrite.edits) if report.rewrite else []
    lines = split_lines(report.patch)
    return rendered(
        "run.html",
        report=report,
        run=run,
        contractions=contractions,
        name=PurePath(report.project or "project").name,
        speedup=verdicts.overall_speedup(report),
        charts=charts.charts_of(report.curves, report.targets),
        kept=[row for row in edits if row["Result"].startswith("kept")],
        declined=[row for row in edits if not row["Result"].startswith("kept")],
        diffs=_by_file(lines[:_MAX_DIFF_LINES]),
        hidden_lines=len(lines[_MAX_DIFF_LINES:]),
    )


def diagnosis_page(report: DiagnoseReport) -> bytes:
    return rendered("diagnosis.html", report=report, name=PurePath(report.project or "project").name)


def batch_page(report: BatchReport, name: str) -> bytes:
    passed = [each for each in report.projects if each.status == "ok"]
    failed = [each for each in report.projects if each.status != "ok"]
    best = max([1.0, *(each.speedup.ratio for each in passed if each.speedup)])
    return rendered("batch.html", report=report, name=name, passed=passed, failed=failed, best=best)


def _by_file(lines: list[str]) -> list[tuple[str, list[str]]]:
    """A removed line can look like a heading, but no hunk has `--- `, `+++ ` and `@@` in a row."""
    files: list[tuple[str, list[str]]] = []
    has_heading = False
    for number, line in enumerate(lines):
        is_plain_start = [each[:3] for each in lines[number : number + 3]] == ["---", "+++", "@@ "]
        if line.startswith("diff --git ") or (is_plain_start and not has_heading) or not files:
            files.append((line.rpartition(" b/")[2] if line[0] == "d" else line.removeprefix("--- a/"), []))
            has_heading = line[0] == "d"
        has_heading &= not line.startswith(("@@", "GIT binary"))
        files[-1][1].append(line.rstrip("\r\n"))
    return files


def rendered(template: str, **values: object) -> bytes:
    return environment().get_template(template).render(values).encode(errors="replace")


@cache
def environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    found = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    limits = {"max_rows": MAX_ROWS, "max_warnings": MAX_WARNINGS, "open_diff_lines": _OPEN_DIFF_LINES}
    found.globals.update(limits, wording=wording, verdicts=verdicts, diagnoses=diagnoses)
    found.globals.update(duration=units.duration, counted=units.counted)
    return found
