"""Much work gives its failure as a value, so that the run can go on and report it. Its task must still turn red."""

import json
from collections.abc import Iterable, Iterator
from typing import cast

from stretto.cargo.jobs import Built
from stretto.fleet.isolation import Outcome
from stretto.model.comparison import CompareReport
from stretto.model.reports import ValidationReport
from stretto.report import wording


def found_by(result: object, given: Iterable[object]) -> str | None:
    """What the work has found wrong. What it was given is an earlier task's finding."""
    if isinstance(result, Built):
        return result.error.headline if result.error else None
    if isinstance(result, Outcome):
        return cast(str | None, json.loads(result.report)["error"])
    known = {fault for each in given for fault in _faults_in(each)}
    faults = [fault for fault in _faults_in(result) if fault not in known]
    if not (faults or known) and isinstance(result, ValidationReport | CompareReport) and result.error:
        faults = [result.error]
    return next(iter(faults), None)


def _faults_in(value: object) -> Iterator[str]:
    """A stage gives its checks as they are, in a report, or beside something else."""
    for part in (*value,) if isinstance(value, tuple) else (value, getattr(value, "report", None)):
        checks = (each for each in getattr(part, "checks", ()) if each.status == "failed")
        yield from (f"{wording.check_name(each)}: {each.detail}" for each in checks)
        yield from (each.summary for each in getattr(getattr(part, "beyond", None), "differences", ()))
