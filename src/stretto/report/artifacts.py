"""A run's artifacts for the Prefect UI. It renders Markdown as stored, so users' text is escaped here."""

import base64
import re
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import PurePath
from typing import TYPE_CHECKING

from markupsafe import Markup

from stretto.base.diffs import split_lines
from stretto.base.files import digest
from stretto.model.reports import Handoff, Report, to_json
from stretto.report import contractions, wording
from stretto.report.charts import charts_of
from stretto.report.pages import MAX_ROWS, environment, rendered

if TYPE_CHECKING:
    from jinja2 import Environment


def key(project: str | None, name: str) -> str:
    """The same for every run of one project, so that the UI shows them as one artifact's versions."""
    project = project or ""
    slug = re.sub(r"[^a-z0-9]+", "-", PurePath(project).name.lower()).strip("-")[:40] or "project"
    return f"{slug}-{digest(project.encode())[:6]}-{name}"


def escaped(text: str) -> str:
    # Backslashes, because the older of Prefect's two UIs shows an entity such as `&lt;` as it is written.
    return re.sub(r"[\\`*_\[\]<>&|#~!@]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))


def fenced(text: str, language: str = "text") -> Markup:
    fence = "`" * max(3, *(len(each) + 1 for each in re.findall(r"`*", text)))
    return Markup(f"{fence}{language}\n{text.rstrip()}\n{fence}")


def page(name: str, *values: object) -> str:
    """By a macro of `templates/artifacts.md`."""
    return str(getattr(_macros(), name.replace("-", "_"))(*values)).strip()


def pages(report: Report, handoff: Handoff | None) -> dict[str, str]:
    has_content = {
        "report": True,
        "diff": report.profile or report.patch,
        "rewrites": report.rewrite,
        "trade-offs": report.trade_offs,
        "tuning": report.tune,
        "contractions": report.contractions or report.networks,
    }
    found = {name: page(name, report) for name, content in has_content.items() if content}
    if report.diagnosis is not None:
        found["diagnosis"] = page("diagnosis", report.diagnosis)
    if handoff is not None:
        hashes = dict(islice(handoff.sha256.items(), MAX_ROWS))
        shown = replace(handoff, decisions=handoff.decisions[:MAX_ROWS], sha256=hashes)
        found["handoff"] = page("handoff", to_json(shown).decode(), shown != handoff)
    return found


def markdown_environment() -> "Environment":
    """Its templates escape every value."""
    return environment().overlay(
        cache_size=0, finalize=lambda value: value if isinstance(value, Markup) else Markup(escaped(str(value)))
    )


@cache
def _macros() -> object:
    helpers = {"fenced": fenced, "target_rows": target_rows, "split_lines": split_lines, "plans": contractions}
    return markdown_environment().get_template("artifacts.md", globals=helpers).module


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
            "Selected": wording.backend(target),
            "Why": wording.why(target),
        }
        for target in report.targets[:MAX_ROWS]
    ]


def chart_images(report: Report) -> dict[str, tuple[str, str]]:
    """By name: a `data:` URI, and a description."""
    return {
        f"crossover-{chart.title.replace(' ', '-')}": (
            f"data:image/svg+xml;base64,{base64.b64encode(rendered('chart.svg', chart=chart)).decode()}",
            f"{chart.title}. {chart.caption}",
        )
        for chart in charts_of(report.curves, report.targets)
    }
