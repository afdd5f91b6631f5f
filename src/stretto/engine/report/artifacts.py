"""A run's artifacts for the Prefect UI. It renders Markdown as stored, so users' text is escaped here."""

import base64
import hashlib
import re
from dataclasses import replace
from itertools import islice
from pathlib import PurePath

from stretto.engine.contraction.records import Plan
from stretto.engine.diffs import split_lines
from stretto.engine.report import contractions, verdicts, wording
from stretto.engine.report.charts import charts_of
from stretto.engine.report.pages import MAX_WARNINGS, chart_image
from stretto.engine.report.records import BatchReport, Handoff, Report, RunReport, ValidationReport, to_json
from stretto.engine.rewrite.records import Rewrite
from stretto.engine.tune.records import Tune

# The UI freezes on a page of thousands of rows. The files in `.stretto` are always whole.
MAX_ROWS = 200
_MAX_PATCH_LINES = 2000
_CUT_SHORT = "This is cut short. The files in `.stretto` have everything."


def key(project: str | None, name: str) -> str:
    """The same for every run of one project, so that the UI shows them as one artifact's versions."""
    project = project or ""
    slug = re.sub(r"[^a-z0-9]+", "-", PurePath(project).name.lower()).strip("-")[:40] or "project"
    return f"{slug}-{hashlib.sha256(project.encode()).hexdigest()[:6]}-{name}"


def escaped(text: str) -> str:
    # Backslashes, because the older of Prefect's two UIs shows an entity such as `&lt;` as it is written.
    return re.sub(r"[\\`*_\[\]<>&|#~!@]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))


def fenced(text: str, language: str) -> str:
    longest = max(map(len, re.findall(r"`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def pages(report: Report, handoff: Handoff | None) -> dict[str, str]:
    found = {"report": _summary(report)}
    if report.profile is not None or report.patch:
        found["diff"] = _patch_page(report.patch)
    if report.rewrite is not None:
        found["rewrites"] = _rewrite_page(report.rewrite, report.dry_run)
    if report.tune is not None:
        found["tuning"] = _tuning_page(report.tune, report.dry_run)
    if report.contractions or report.networks:
        in_code = [f"- {escaped(contractions.found_in_code(each))}" for each in report.contractions[:MAX_ROWS]]
        found["contractions"] = "\n\n".join(["\n".join(in_code), *map(plan_page, report.networks)]).lstrip()
    if handoff is not None:
        shown = replace(
            handoff,
            decisions=handoff.decisions[:MAX_ROWS],
            sha256=dict(islice(handoff.sha256.items(), MAX_ROWS)),
        )
        found["handoff"] = fenced(to_json(shown).decode(), "json") + ("" if shown == handoff else f"\n\n{_CUT_SHORT}")
    return found


def target_rows(report: Report) -> list[dict[str, str]]:
    has_shares = any(target.observed for target in report.targets)
    return [
        {
            "Where": wording.place(target),
            "Function": target.function,
            "Kernel": wording.kernel(target),
            "Size": wording.size(target),
            **({"Of run": wording.share(target)} if has_shares else {}),
            "Recommended": target.recommended.value,
            "Selected": target.selected.value,
            "Why": target.reason,
        }
        for target in report.targets[:MAX_ROWS]
    ]


def _summary(report: Report) -> str:
    lines = [
        f"# {escaped(wording.headline(report.targets, report.files_scanned))}",
        "",
        escaped(report.project or ""),
        "",
    ]
    lines += _warning_lines(report.warnings) + _table(target_rows(report))
    if len(report.targets) > MAX_ROWS or len(report.warnings) > MAX_WARNINGS:
        lines += ["", _CUT_SHORT]
    return "\n".join(lines)


def validation_page(report: ValidationReport) -> str:
    rows = _check_rows(report)
    timing = [escaped(wording.speedup(report.speedup)), ""] if report.speedup else []
    heading = [f"# Validation: {report.verdict}", "", escaped(report.project or ""), ""]
    return "\n".join([*heading, *timing, *_warning_lines(report.warnings), *_table(rows)])


def verdict_page(report: RunReport) -> str:
    lines = [f"# {escaped(verdicts.run_headline(report))}", "", escaped(report.project or ""), ""]
    if report.error is not None:
        lines += [fenced(report.error, "text"), ""]
    if (speedup := verdicts.overall_speedup(report)) is not None:
        lines += [escaped(wording.speedup(speedup)), ""]
    if report.rolled_back:
        lines += [escaped(f"Put back as before the run: {', '.join(report.rolled_back)}."), ""]
    rows = [
        {"Phase": verdicts.phase_name(each.phase), "Result": verdicts.phase_outcome(each)} for each in report.phases
    ]
    checks = _check_rows(report.validation) if report.validation else []
    return "\n".join([*lines, *_warning_lines(report.warnings), *_table(rows), *_table(checks)])


def batch_page(report: BatchReport) -> str:
    gains, failed = verdicts.gain_rows(report), [each for each in report.projects if each.status == "failed"]
    lines = [f"# {escaped(verdicts.batch_headline(report))}", "", escaped(f"The reports are in {report.folder}.")]
    lines += _table(gains[:MAX_ROWS])
    for each in failed[:MAX_ROWS]:
        where = f" in {verdicts.phase_name(each.failed_phase)}" if each.failed_phase else ""
        lines += ["", f"### {escaped(each.name)} failed{where}", "", fenced(each.error or "", "text")]
    is_cut = max(len(gains), len(failed)) > MAX_ROWS
    return "\n".join([*lines, *(["", "This is cut short. `batch.html` has everything."] if is_cut else [])])


def plan_page(plan: Plan) -> str:
    details = [f"- {escaped(line)}" for line in contractions.details(plan)]
    return "\n".join(
        [f"# {escaped(contractions.headline(plan))}", "", *details, *_table(contractions.finalist_rows(plan))]
    )


def chart_images(report: Report) -> dict[str, tuple[str, str]]:
    """By name: a `data:` URI, and a description."""
    return {
        f"crossover-{chart.title.replace(' ', '-')}": (
            f"data:image/svg+xml;base64,{base64.b64encode(chart_image(chart)).decode()}",
            f"{chart.title}. {chart.caption}",
        )
        for chart in charts_of(report.curves, report.targets)
    }


def _check_rows(report: ValidationReport) -> list[dict[str, str]]:
    return [
        {"Check": wording.check_name(check), "Result": check.status.replace("_", " "), "Detail": check.detail}
        for check in report.checks[:MAX_ROWS]
    ]


def _rewrite_page(rewrite: Rewrite, is_dry_run: bool) -> str:
    lines = [f"# {escaped(wording.rewrite_headline(rewrite, is_dry_run))}", ""]
    if rewrite.verified and rewrite.speedup is not None:
        lines.append(escaped(wording.speedup(rewrite.speedup)))
    rows = wording.edit_rows(rewrite.edits)
    return "\n".join([*lines, *_table(rows[:MAX_ROWS]), *(["", _CUT_SHORT] if len(rows) > MAX_ROWS else [])])


def _tuning_page(tune: Tune, is_dry_run: bool) -> str:
    timing = [escaped(wording.speedup(tune.speedup))] if tune.speedup else []
    heading = f"# {escaped(wording.tune_headline(tune, is_dry_run))}"
    return "\n".join([heading, "", *timing, *_table(wording.candidate_rows(tune.candidates))])


def _patch_page(patch: str) -> str:
    lines = split_lines(patch)
    if not lines:
        return "No file needed a change."
    return fenced("".join(lines[:_MAX_PATCH_LINES]), "diff") + (
        f"\n\n{_CUT_SHORT}" if len(lines) > _MAX_PATCH_LINES else ""
    )


def _warning_lines(warnings: list[str]) -> list[str]:
    return [f"- **Warning:** {escaped(warning)}" for warning in warnings[:MAX_WARNINGS]]


def _table(rows: list[dict[str, str]]) -> list[str]:
    heading = ["", f"| {' | '.join(rows[0])} |", "|---" * len(rows[0]) + "|"] if rows else []
    return heading + [f"| {' | '.join(map(escaped, row.values()))} |" for row in rows]
