"""The self-contained HTML reports. The templates escape all that they are given, and hold no scripts."""

import re
from functools import cache
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from stretto.base import units
from stretto.model.diagnosis import DiagnoseReport
from stretto.model.reports import BatchReport, Report, RunReport
from stretto.model.summary import Summary
from stretto.report import charts, contractions, diagnoses, gains, nights, review, summaries, verdicts, wording

if TYPE_CHECKING:
    from jinja2 import Environment

MAX_WARNINGS = 50
# A browser freezes on a page of thousands of rows. The files in `.stretto` are always whole.
MAX_ROWS = 200


def run_page(report: Report, batch: str | None = None, own: Summary | None = None) -> bytes:
    """In a batch, `batch` is the page to link back to and `own` is the project's summary."""
    rows = wording.edit_rows(report.rewrite.edits) if report.rewrite else []
    found = own or summaries.summary(report)
    return rendered(
        "run.html",
        report=report,
        run=report if isinstance(report, RunReport) else None,
        batch=batch,
        summary=found,
        contractions=contractions,
        name=PurePath(report.project or "project").name,
        speedup=gains.overall_speedup(report),
        warnings=summaries.further_warnings(report),
        charts=charts.charts_of(report.curves, report.targets),
        kept=[row for row in rows if row["Result"].startswith("kept")],
        declined=[row for row in rows if not row["Result"].startswith("kept")],
        files=review.reviewed(report.patch),
    )


def diagnosis_page(report: DiagnoseReport) -> bytes:
    return rendered("diagnosis.html", report=report, name=PurePath(report.project or "project").name)


def batch_page(report: BatchReport, name: str) -> bytes:
    return rendered("batch.html", report=report, name=name, summary=summaries.summary(report), nights=nights)


def _prose(text: str) -> Markup:
    """With what stands between backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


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
    limits = {"max_rows": MAX_ROWS, "max_warnings": MAX_WARNINGS}
    found.globals.update(
        limits, wording=wording, verdicts=verdicts, diagnoses=diagnoses, gains=gains, summaries=summaries
    )
    found.filters["prose"] = _prose
    found.globals.update(duration=units.duration, counted=units.counted)
    return found
