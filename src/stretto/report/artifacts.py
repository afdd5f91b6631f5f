"""A run's artifacts for the Prefect UI. It renders Markdown as stored, so users' text is escaped here."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import PurePath
from typing import TYPE_CHECKING, Literal

from markupsafe import Markup

from stretto.base.diffs import split_lines
from stretto.base.files import digest
from stretto.model.contraction import Plan
from stretto.model.diagnosis import Diagnosis
from stretto.model.fleet import ProjectResult
from stretto.model.reports import BatchReport, Handoff, Report, RunReport, ValidationReport, to_json
from stretto.model.summary import Summary
from stretto.report import contractions, diagnoses, gains, verdicts, wording
from stretto.report.charts import charts_of
from stretto.report.narrow_tables import breakable, fitted
from stretto.report.pages import MAX_ROWS, environment, rendered
from stretto.report.summaries import summary

if TYPE_CHECKING:
    from jinja2 import Environment


_WORST_FIRST = ("failed", "slower", "not_checked", "faster", "unchanged")
_LONGEST_NAME, _LONGEST_COMMAND_WORD = 20, 36


@dataclass(frozen=True, eq=False)
class Artifact:
    name: str
    description: str
    data: str | list[dict[str, str]]
    kind: Literal["markdown", "table", "image"] = "markdown"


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
    return str(getattr(_macros(name != "pull-request"), name.replace("-", "_"))(*values)).strip()


def details(report: Report) -> list[Artifact]:
    """The pages behind a verdict. A run that found nothing new, or did not get to Phase 3, has none."""
    if report.settings is None or (isinstance(report, RunReport) and report.is_unchanged):
        return []
    is_undone = isinstance(report, RunReport) and report.rolled_back
    fate = "would change" if report.dry_run else "changed, and then took back" if is_undone else "changed"
    described = {
        "diff": f"The diff: what Stretto {fate}." if report.patch else report.profile and "The diff: it is empty.",
        "report": (report.files_scanned or report.targets)
        and f"The backends, and why. {wording.headline(report.targets, report.files_scanned)}.",
        "rewrites": report.rewrite and "The edits: where the time goes, and what was kept or declined.",
        "trade-offs": report.trade_offs and "The trade-offs: what each gains, and what it gives up.",
        "tuning": report.tune and "The build settings that were timed.",
        "contractions": (report.contractions or report.networks) and "The chains of products, and their best order.",
    }
    found = [Artifact(name, str(words), page(name, report)) for name, words in described.items() if words]
    found += [diagnosis(report.diagnosis)] if report.diagnosis is not None else []
    if report.targets:
        pairs = zip(_target_rows(report), report.targets, strict=False)
        rows = [row | {"Recommended": target.recommended.value} for row, target in pairs]
        found.append(Artifact("targets", "The targets, as a table that can be searched.", rows, "table"))
    for chart in charts_of(report.curves, report.targets):
        image = f"data:image/svg+xml;base64,{base64.b64encode(rendered('chart.svg', chart=chart)).decode()}"
        name = f"crossover-{chart.title.replace(' ', '-')}"
        found.append(Artifact(name, f"The crossover of {chart.title}: {chart.caption}", image, "image"))
    return found


def verdict(report: Report, own: Summary, published: Mapping[Artifact, object]) -> Artifact:
    """`published` gives the identifier that each of its details got."""
    links = [
        _link(re.split("[:,.]", each.description)[0], f"artifacts/artifact/{id_}") for each, id_ in published.items()
    ]
    run = report if isinstance(report, RunReport) else None
    return Artifact("verdict", own.headline, page("verdict", report, run, own, links))


def validation(report: ValidationReport, own: Summary) -> Artifact:
    return Artifact("validation", own.headline, page("validation", report, own))


def comparison(markdown: str, own: Summary) -> Artifact:
    return Artifact("comparison", own.headline, markdown)


def batch(report: BatchReport, own: Summary, runs: Mapping[str, object]) -> Artifact:
    """`runs` gives the identifier of each repository's subflow, by its name."""

    def named(project: ProjectResult) -> str:
        name = breakable(project.name, _LONGEST_NAME)
        return _link(name, f"runs/flow-run/{runs[project.name]}") if project.name in runs else name

    ranked = sorted(report.projects, key=lambda each: _WORST_FIRST.index(summary(each).result))
    rows = [(named(each), summary(each).headline) for each in ranked if each.status == "ok"]
    failures = [(list(map(named, alike)), alike[0]) for alike in verdicts.by_cause(report)]
    return Artifact("batch", own.headline, page("batch", report, own, rows, failures))


def diagnosis(found: Diagnosis) -> Artifact:
    return Artifact("diagnosis", f"The diagnosis: {diagnoses.headline(found)}", page("diagnosis", found))


def plan(found: Plan) -> Artifact:
    return Artifact("plan", f"The order of contraction for {contractions.headline(found)}.", page("plan", found))


def handoff(found: Handoff) -> Artifact:
    shown = replace(found, decisions=found.decisions[:MAX_ROWS], sha256=dict(islice(found.sha256.items(), MAX_ROWS)))
    markdown = page("handoff", to_json(shown).decode(), shown != found)
    return Artifact("handoff", "The hand-off: what Phase 4 is told, as JSON.", markdown)


def markdown_environment(*, is_narrow: bool = False) -> "Environment":
    """Its templates escape every value. The narrow one is for the Prefect UI, and the other for a pull request."""

    def finalize(value: object) -> Markup:
        return (
            value if isinstance(value, Markup) else Markup(escaped(breakable(str(value)) if is_narrow else str(value)))
        )

    found = environment().overlay(cache_size=0, finalize=finalize)
    found.globals = found.globals | {"fitted": fitted if is_narrow else lambda rows: (list(rows), [])}
    return found


@cache
def _macros(is_narrow: bool) -> object:
    helpers = {"fenced": fenced, "split_lines": split_lines, "plans": contractions, "gains": gains}
    helpers |= {"with_commands": _with_commands, "target_rows": _target_rows, "summary": summary}
    return markdown_environment(is_narrow=is_narrow).get_template("artifacts.md", globals=helpers).module


def _link(text: str, place: str) -> Markup:
    """Relative, since the port differs from one start to the next. Every page that shows it is two levels down."""
    return Markup(f"[{escaped(text)}](../../{place})")


def _with_commands(text: str) -> Markup:
    """They can be copied, so they get no breaks. One that is too wide for a line goes in a block, which scrolls."""

    def command(words: str) -> str:
        words = " ".join(words.splitlines())
        is_wide = any(len(each) > _LONGEST_COMMAND_WORD for each in words.split())
        return f"\n\n{fenced(words)}\n\n" if is_wide else f" `{words}` "

    parts = enumerate(re.split(r"`([^`]+)`", text))
    return Markup("".join(command(part) if number % 2 else escaped(breakable(part)) for number, part in parts))


def _target_rows(report: Report) -> list[dict[str, str]]:
    has_shares = any(target.observed for target in report.targets)
    return [
        {
            "Function": target.function,
            "Selected": wording.backend(target),
            **({"Of run": wording.share(target)} if has_shares else {}),
            "Kernel": wording.kernel(target),
            "Size": wording.size(target),
            "Where": wording.place(target),
        }
        for target in report.targets[:MAX_ROWS]
    ]
