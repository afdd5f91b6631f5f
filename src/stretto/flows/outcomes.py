"""Ends a flow run so that the list of runs tells its result: by its state, its name and a tag."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar, cast

from prefect import State, get_run_logger
from prefect.context import FlowRunContext
from prefect.states import Cancelled, Completed, Failed

from stretto.base import urls
from stretto.base.cancellation import CancelledError
from stretto.base.errors import StrettoError
from stretto.base.files import printable
from stretto.model.comparison import CompareReport
from stretto.model.reports import Report, ValidationReport
from stretto.model.summary import Summary
from stretto.report import comparisons, summaries
from stretto.services import abandoned_runs
from stretto.tasks import publishing

Arguments = ParamSpec("Arguments")
Found = TypeVar("Found")
Teller = Callable[[Any], Summary | None]
"""Publishes a run's report, which may be a failed one, and says what it comes to."""
_TAGS: dict[str, str] = {result: result.replace("_", "-") for result in summaries.LABELS}
_are_phases: ContextVar[bool] = ContextVar("are_phases", default=False)


def by_its_report(report: object) -> Summary | None:
    match report:
        case CompareReport():
            own = comparisons.summary(report)
        case Report() | ValidationReport():
            own = summaries.summary(report)
        case _:
            return None
    publishing.publish(report, own)
    return own


def only_if_it_fails(_: object) -> None:
    """For a flow that makes nothing faster or slower."""


def told(tell: Teller) -> Callable[[Callable[Arguments, Found]], Callable[Arguments, Found]]:
    """It goes under `@flow`. The flow's caller still gets its report, or its error."""

    def decorate(work: Callable[Arguments, Found]) -> Callable[Arguments, Found]:
        @wraps(work)
        def ending_in_a_state(*arguments: Arguments.args, **named: Arguments.kwargs) -> Found:
            return cast(Found, _run(partial(work, *arguments, **named), tell))

        return ending_in_a_state

    return decorate


@contextmanager
def of_phases() -> Iterator[None]:
    """Their subflows only complete or fail, so that a filter finds each result once, on the run that has its pages."""
    token = _are_phases.set(True)
    try:
        yield
    finally:
        _are_phases.reset(token)


def _run(work: Callable[[], object], tell: Teller) -> State[Any]:
    context, is_phase = FlowRunContext.get(), _are_phases.get()
    if context is None or context.flow_run is None:
        raise StrettoError("Call the flow itself, and not its function.")
    run = context.flow_run
    logging.getLogger("prefect.flow_runs").addFilter(_is_news)
    label = partial(context.client.update_flow_run, run.id)
    tags = [each for each in run.tags if run.run_count < 2 or each not in _TAGS.values()]
    if tags != run.tags:  # it was retried
        label(tags=tags)
    state: State[Any]
    with abandoned_runs.watched(run.id):
        try:
            found = work()
            state, own = Completed(data=found), None if is_phase else tell(found)
        except CancelledError as error:
            return Cancelled(message=str(error), data=error)
        except Exception as error:
            # Prefect would keep each error that is raised to it, with its report, in a folder that nothing empties.
            state, own = Failed(data=error), _of_failure(error, only_if_it_fails if is_phase else tell)
        if own is not None:
            state.message = f"{own.headline.rstrip('.')}. Next: {own.next_step}" if own.next_step else own.headline
        if own is not None and not is_phase:
            state.name = "Failed" if state.is_failed() else summaries.LABELS[own.result]
            results = sorted({own.result, "failed" if state.is_failed() else own.result})
            label(name=f"{run.name}: {own.brief}", tags=[*tags, *(_TAGS[each] for each in results)])
        return state


def _is_news(record: logging.LogRecord) -> bool:
    """Prefect would end the log of a scheduled run with a traceback of the error that the run has just told."""
    return not (record.exc_info and isinstance(record.exc_info[1], StrettoError))


def _of_failure(error: Exception, tell: Teller) -> Summary:
    is_foreseen = isinstance(error, StrettoError)
    cause = urls.redacted(printable(error if is_foreseen else f"{type(error).__name__}: {error}"))
    get_run_logger().error("%s", cause, exc_info=not is_foreseen)
    report = getattr(error, "report", None)
    own = tell(report) if getattr(report, "error", None) else None
    return own or summaries.of_error(cause)
