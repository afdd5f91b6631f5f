"""Logs, artifacts and events, for those who watch a run in the Prefect UI."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast
from uuid import UUID

from prefect import get_run_logger
from prefect.artifacts import (
    create_image_artifact,
    create_markdown_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.events import emit_event

from stretto.base import progress
from stretto.model.comparison import CompareReport
from stretto.model.reports import Handoff, Report, RunReport, ValidationReport
from stretto.model.summary import Summary
from stretto.report import artifacts, comparisons, verdicts
from stretto.report.artifacts import Artifact
from stretto.report.pages import MAX_WARNINGS

SLOWER_EVENT = "stretto.run.slower"
Result = TypeVar("Result")
_CREATORS: dict[str, Callable[..., Any]] = {
    "markdown": create_markdown_artifact,
    "table": create_table_artifact,
    "image": create_image_artifact,
}


def logged(work: Callable[[], Result]) -> Result:
    """Its stages get lines in the log of the task or flow that is running."""
    with progress.logged(partial(get_run_logger().info, "%s")):
        return work()


def publish(report: Report | ValidationReport | CompareReport, own: Summary) -> None:
    """The verdict comes last, since it links to the others and the UI shows the newest first."""
    warn(report.warnings)
    match report:
        case CompareReport():
            create(report.project, artifacts.comparison(comparisons.markdown(report, is_narrow=True), own))
        case ValidationReport():
            create(report.project, artifacts.validation(report, own))
        case Report():
            links = {each: create(report.project, each) for each in artifacts.details(report)}
            create(report.project, artifacts.verdict(report, own, links))
    if isinstance(report, RunReport):
        _tell_of_slowdown(report)


def publish_handoff(project: str | None, handoff: Handoff) -> None:
    create(project, artifacts.handoff(handoff))


def warn(warnings: list[str]) -> None:
    for message in warnings[:MAX_WARNINGS]:
        get_run_logger().warning("%s", message)


def create(subject: str | None, artifact: Artifact) -> UUID:
    key, description = artifacts.key(subject, artifact.name), artifacts.escaped(artifact.description)
    return cast(UUID, _CREATORS[artifact.kind](artifact.data, key=key, description=description))


def _tell_of_slowdown(report: RunReport) -> None:
    if (against := report.slowdown) is not None:
        resource = {
            "prefect.resource.id": f"stretto.project.{artifacts.key(report.project, '').rstrip('-')}",
            "prefect.resource.name": report.project or "",
        }
        figures = {"seconds": against.speedup.after_seconds, "last_seconds": against.speedup.before_seconds}
        message = verdicts.against_last(against)
        emit_event(SLOWER_EVENT, resource, payload=figures | {"host": report.host, "message": message})


def task_name(name: str) -> str:
    """It is a format string to Prefect."""
    return name.replace("{", "{{").replace("}", "}}")


def progress_bar(description: str) -> Callable[[float, str], object]:
    """Gives the function that sets it, in percent, with a new description."""
    return partial(update_progress_artifact, cast(UUID, create_progress_artifact(0.0, description=description)))
