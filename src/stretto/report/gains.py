"""Where a gain came from: edits, trade-offs, tuning or the Cargo profile."""

import math
from pathlib import PurePath
from typing import NamedTuple

from stretto.base.units import counted
from stretto.model.reports import Report, RunReport
from stretto.model.workloads import Speedup
from stretto.report import wording
from stretto.trials.speedup import LEAST_GAIN

_PROFILE = "the Cargo profile"


class Source(NamedTuple):
    name: str
    speedup: Speedup | None = None
    """On top of the sources before it. None if it was not timed apart."""


def timed_sources(report: Report) -> list[Source]:
    """In the order in which Phase 3 made and timed them."""
    found = []
    if report.rewrite and report.rewrite.verified:
        edits = sum(each.status == "kept" for each in report.rewrite.edits)
        found.append(Source(counted(edits, "edit"), report.rewrite.speedup))
    found += [Source(f"--allow {each.name}", each.speedup) for each in report.trade_offs if each.status == "kept"]
    if report.tune and report.tune.outcome == "tuned":
        found.append(Source("tuning", report.tune.speedup))
    return found


def overall_speedup(report: Report) -> Speedup | None:
    """Phase 4's, which covers every edit. Without one, that of the stage that gained most."""
    if report.error is not None:
        return None
    if isinstance(report, RunReport):
        return report.validation.speedup if report.validation else None
    return max(
        filter(None, (each.speedup for each in timed_sources(report))), key=lambda each: each.ratio, default=None
    )


def sources(report: Report) -> list[Source]:
    """Phase 4 times all that Stretto has ever changed. What this run's stages do not explain is from the rest."""
    timed = timed_sources(report)
    if not isinstance(report, RunReport) or report.validation is None or report.validation.speedup is None:
        return timed
    explained = math.prod(each.speedup.high for each in timed if each.speedup)
    if timed and report.validation.speedup.low <= explained * LEAST_GAIN:
        return timed
    if timed and report.profile and not report.profile.diff and any(map(_is_manifest, report.validation.changed_files)):
        return [*timed, Source("earlier runs")]  # which may have edited the very files that this one has
    own = [
        *(report.rewrite.files if report.rewrite else ()),
        *(name for each in report.trade_offs for name in each.files),
    ]
    rest = [name for name in report.validation.changed_files if not any(map(name.endswith, own))]
    is_tuned = report.profile is not None and report.profile.name == "tuned"
    names = [each.name for each in in_files(rest, is_tuned=is_tuned) if each.name not in dict(timed)]
    return [*timed, *(Source("earlier edits" if name == "edits" else name) for name in names)]


def in_files(changed: list[str], *, is_tuned: bool = False) -> list[Source]:
    """As far as the names of the changed files tell."""
    paths = list(map(PurePath, changed))
    is_tuned |= any(".cargo" in each.parts for each in paths)
    applies = {
        "edits": any(each.suffix == ".rs" for each in paths),
        "tuning": is_tuned,
        _PROFILE: not is_tuned and any(map(_is_manifest, changed)),
    }
    return [Source(name) for name, is_there in applies.items() if is_there]


def _is_manifest(name: str) -> bool:
    return PurePath(name).name == "Cargo.toml"


def in_words(found: list[Source]) -> str:
    """A lone source has the whole gain, so it needs no figure."""
    names = [
        f"{each.name} ({wording.gain(each.speedup)})" if each.speedup and len(found) > 1 else each.name
        for each in found
    ]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
