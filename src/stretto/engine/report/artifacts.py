"""A run's artifacts for the Prefect UI. It renders Markdown as stored, so users' text is escaped here."""

import hashlib
import re
from dataclasses import replace
from itertools import islice
from pathlib import PurePath

from stretto.engine.report import wording
from stretto.engine.report.records import Handoff, Report, to_json

# The UI freezes on a page of thousands of rows. The files in `.stretto` are always whole.
MAX_ROWS = 200
MAX_WARNINGS = 50
_CUT_SHORT = "This is cut short. The files in `.stretto` have everything."


def key(report: Report, name: str) -> str:
    """The same for every run of one project, so that the UI shows them as one artifact's versions."""
    project = report.project or ""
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
    if report.profile is not None:
        found["diff"] = fenced(report.profile.diff, "diff") if report.profile.diff else "The manifest needed no change."
    if handoff is not None:
        shown = replace(
            handoff,
            decisions=handoff.decisions[:MAX_ROWS],
            sha256=dict(islice(handoff.sha256.items(), MAX_ROWS)),
        )
        found["handoff"] = fenced(to_json(shown).decode(), "json") + ("" if shown == handoff else f"\n\n{_CUT_SHORT}")
    return found


def target_rows(report: Report) -> list[dict[str, str]]:
    return [
        {
            "Where": wording.place(target),
            "Function": target.function,
            "Kernel": wording.kernel(target),
            "Size": wording.size(target),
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
    lines += [f"- **Warning:** {escaped(warning)}" for warning in report.warnings[:MAX_WARNINGS]]
    if rows := target_rows(report):
        lines += ["", f"| {' | '.join(rows[0])} |", "|---" * len(rows[0]) + "|"]
        lines += [f"| {' | '.join(map(escaped, row.values()))} |" for row in rows]
    if len(report.targets) > MAX_ROWS or len(report.warnings) > MAX_WARNINGS:
        lines += ["", _CUT_SHORT]
    return "\n".join(lines)
