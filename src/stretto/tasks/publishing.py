"""Logs, artifacts and events, for those who watch a run in the Prefect UI."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from prefect import get_run_logger
from prefect.artifacts import create_image_artifact, create_markdown_artifact, create_table_artifact
from prefect.events import emit_event

from stretto.engine import progress
from stretto.engine.report import artifacts, verdicts
from stretto.engine.report.pages import MAX_WARNINGS
from stretto.engine.report.records import ContractReport, Handoff, Report, RunReport

SLOWER_EVENT = "stretto.run.slower"


@contextmanager
def logging_stages() -> Iterator[None]:
    outer, logger = progress.current(), get_run_logger()
    announce = progress.announcing(lambda stage: logger.info("%s...", stage))
    # A subflow logs its own stages, and its parent need not log them again.
    terminal = getattr(outer, "terminal", outer)

    def listener(stage: str, done: int, total: int) -> None:
        announce(stage, done, total)
        terminal(stage, done, total)

    vars(listener)["terminal"] = terminal
    with progress.listening(listener):
        yield


def warnings(messages: Sequence[str]) -> None:
    for message in messages[:MAX_WARNINGS]:
        get_run_logger().warning("%s", message)


def optimization(report: Report, handoff: Handoff | None) -> None:
    for name, markdown in artifacts.pages(report, handoff).items():
        create_markdown_artifact(markdown, key=artifacts.key(report.project, name))
    if report.targets:
        create_table_artifact(artifacts.target_rows(report), key=artifacts.key(report.project, "targets"))
    for name, (image, description) in artifacts.chart_images(report).items():
        create_image_artifact(image, key=artifacts.key(report.project, name), description=description)


def contraction(report: ContractReport) -> None:
    create_markdown_artifact(artifacts.plan_page(report), key=artifacts.key(report.name, "plan"))


def verdict(report: RunReport) -> None:
    get_run_logger().info("%s", verdicts.run_headline(report))
    create_markdown_artifact(artifacts.verdict_page(report), key=artifacts.key(report.project, "verdict"))
    if (against := report.slowdown) is not None:
        resource = {
            "prefect.resource.id": f"stretto.project.{artifacts.key(report.project, '').rstrip('-')}",
            "prefect.resource.name": report.project or "",
        }
        figures = {"seconds": against.speedup.after_seconds, "last_seconds": against.speedup.before_seconds}
        message = verdicts.against_last(against)
        emit_event(SLOWER_EVENT, resource, payload=figures | {"host": report.host, "message": message})
