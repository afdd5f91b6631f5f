"""A project's runs over the nights: its trend, and what is new since the last."""

import math
from datetime import datetime
from typing import NamedTuple

from stretto.base.units import duration, rounded
from stretto.model.fleet import Night, ProjectResult
from stretto.model.reports import BatchReport
from stretto.model.summary import Result
from stretto.report import wording
from stretto.report.summaries import LABELS, summary

# Each night's gain has that night's noise in it, and only tonight's interval is at hand.
_NEWSWORTHY_CHANGE = 1.25
_LOWEST_BAR = 0.15


class Bar(NamedTuple):
    height: float
    """Of 1."""
    tone: Result
    label: str


class News(NamedTuple):
    project: ProjectResult
    tone: Result
    text: str


def night_of(project: ProjectResult, at: datetime) -> Night:
    speedup = project.speedup if project.status == "ok" else None
    gain, seconds = (rounded(speedup.gain, 4), rounded(speedup.after_seconds, 4)) if speedup else (None, None)
    return Night(at, summary(project).result, gain, seconds, project.commit)


def trend(project: ProjectResult, at: datetime) -> list[Bar]:
    """A bar for each run, as high as the logarithm of its gain. A run that failed or was slower stands out in full."""
    nights = [*project.earlier, night_of(project, at)]
    best = max(2, *(each.gain or 1 for each in nights))

    def bar(night: Night) -> Bar:
        gain = night.gain or 1
        height = 1 if night.result in ("failed", "slower") else max(_LOWEST_BAR, math.log(max(gain, 1), best))
        figures = f", {_gain(gain)}, {duration(night.seconds)} a run" if night.seconds else ""
        commit = f", at {night.commit[:7]}" if night.commit else ""
        tone = "faster" if night.result == "unchanged" and gain > 1 else night.result
        return Bar(height, tone, f"{when(night.at)}: {LABELS[night.result].lower()}{figures}{commit}")

    return list(map(bar, nights))


def news(report: BatchReport) -> list[News] | None:
    """The worst first. None for a first batch."""
    if not any(each.earlier for each in report.projects):
        return None
    found = [News(each, *own) for each in report.projects if (own := _news_of(each))]
    return sorted(found, key=lambda each: -list(LABELS).index(each.tone))


def failing_since(project: ProjectResult) -> datetime | None:
    """If it failed in the last run too."""
    since = None
    for night in reversed(project.earlier):
        if night.result != "failed":
            break
        since = night.at
    return since


def when(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M} UTC"


def _news_of(project: ProjectResult) -> tuple[Result, str] | None:
    now = summary(project)
    if not project.earlier:
        return now.result, f"is new in the fleet: {now.brief}."
    last = project.earlier[-1]
    if now.result == "slower" and not project.unchanged:
        return now.result, f"has become {now.brief}{_commits(last, project)}."
    if now.result == "failed":
        return None if last.result == "failed" else (now.result, f"has begun to fail{_commits(last, project)}.")
    if last.result == "failed":
        return now.result, f"passes again: {now.brief}."
    if now.result == "not_checked":
        return None if last.result == "not_checked" else (now.result, f"could not be checked: {now.brief}.")
    if (speedup := project.speedup) is None or project.unchanged:
        return None
    before = last.gain or 1
    if speedup.verdict == "faster" and (before <= 1 or speedup.low > _NEWSWORTHY_CHANGE * before):
        return "faster", f"now gains {wording.gain(speedup)}, up from {_gain(before)}."
    if _NEWSWORTHY_CHANGE * speedup.high < before:
        return "unchanged", f"gains less: {wording.gain(speedup)}, down from {_gain(before)}."
    return ("unchanged", f"could be checked again: {now.brief}.") if last.result == "not_checked" else None


def _commits(last: Night, project: ProjectResult) -> str:
    if not (last.commit and project.commit):
        return ""
    return ", with no new commit" if last.commit == project.commit else f", in {last.commit[:7]}..{project.commit[:7]}"


def _gain(figure: float) -> str:
    return "no change" if figure == 1 else f"{wording.ratio(figure)}x"
