"""Logs, artifacts and events, for those who watch a run in the Prefect UI."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar, cast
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
from stretto.model.pipeline import Transpiled
from stretto.model.reports import ContractReport, Handoff, Report, RunReport, ValidationReport
from stretto.report import artifacts, verdicts
from stretto.report.pages import MAX_WARNINGS

SLOWER_EVENT = "stretto.run.slower"
Result = TypeVar("Result")


def logged(work: Callable[[], Result]) -> Result:
    """Its stages get lines in the log of the task or flow that is running."""
    with progress.logged(partial(get_run_logger().info, "%s")):
        return work()


def publish(report: Report | ValidationReport | ContractReport | Transpiled, handoff: Handoff | None = None) -> None:
    for message in report.warnings[:MAX_WARNINGS]:
        get_run_logger().warning("%s", message)
    match report:
        case RunReport():
            verdict(report)
            if report.phases[1:] and report.phases[1].status == "completed":
                _optimization(report, None)
        case Report():
            _optimization(report, handoff)
        case ValidationReport():
            page("validation", report, report.project)
        case ContractReport():
            page("plan", report, report.name)


def _optimization(report: Report, handoff: Handoff | None) -> None:
    for name, markdown in artifacts.pages(report, handoff).items():
        create_markdown_artifact(markdown, key=artifacts.key(report.project, name))
    if report.targets:
        create_table_artifact(artifacts.target_rows(report), key=artifacts.key(report.project, "targets"))
    for name, (image, description) in artifacts.chart_images(report).items():
        create_image_artifact(image, key=artifacts.key(report.project, name), description=description)


def page(name: str, report: object, subject: str | None) -> None:
    create_markdown_artifact(artifacts.page(name, report), key=artifacts.key(subject, name))


def verdict(report: RunReport) -> None:
    get_run_logger().info("%s", verdicts.run_headline(report))
    page("verdict", report, report.project)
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


def progress_bar(description: str) -> Callable[[float], object]:
    """Gives the function that sets it, in percent."""
    return partial(update_progress_artifact, cast(UUID, create_progress_artifact(0.0, description=description)))
