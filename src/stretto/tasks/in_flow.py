"""Runs stages and steps as Prefect tasks in the flow's own process, which has the project and its copy."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, cast

from prefect import State, Task, allow_failure, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import TaskRun
from prefect.states import Completed, Failed

from stretto.base.cancellation import CancelledError
from stretto.tasks import failures, publishing
from stretto.tasks.direct import RETRY_SECONDS, Arguments, Executor, is_transient
from stretto.trials.steps import Done, Result, Step


class Opaque:
    """Prefect would walk through every item of a list or a dataclass that a task takes or gives."""

    def __init__(self, value: Any, given: Sequence[object] = ()) -> None:
        self.value, self.given = value, given


class Local(Opaque):
    """It stays here. Prefect sends a task's arguments along with each task that it submits to a worker."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Local, (None,)


def may_retry(_: Task[..., Any], __: TaskRun, state: State[Any]) -> bool:
    return is_transient(state.data)


retried_task = task(
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=len(RETRY_SECONDS),
    retry_delay_seconds=list(RETRY_SECONDS),
    retry_condition_fn=may_retry,
)


def outcome_of(work: Opaque, wrapped: type[Opaque]) -> State[Any]:
    try:
        result = work.value()
    except CancelledError as error:  # the search goes on without it, and has not failed
        return Completed(name="OutOfTime", data=wrapped(error))
    if (failure := failures.found_by(result, work.given)) is not None:
        return Failed(message=failure, data=wrapped(result))
    return Completed(name="Cached" if getattr(result, "is_cached", False) else "Completed", data=wrapped(result))


def value_of(given: object) -> Any:
    """Of a task that has ended. One that is red may still have a value, and an error that it raised is raised here."""
    if isinstance(given, BaseException):
        raise given
    return cast(Opaque, given).value


@retried_task
def _in_process(work: Local, inputs: list[object]) -> State[Any]:
    """`inputs` are the tasks that it builds on, for the graph."""
    return outcome_of(work, Local)


class FlowExecutor(Executor):
    def __init__(self) -> None:
        super().__init__()
        self._states: dict[object, State[Any]] = {}
        """By the identity of what a stage gave, or by a task's name."""

    def stage(
        self, function: Callable[Arguments, Result], *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> Result:
        name = function.__name__.replace("_", "-")
        work = Local(partial(publishing.logged, lambda: function(*arguments, **named)), arguments)
        state, value = self._run(name, name, work, map(id, arguments))
        if value is not None:
            self._states[id(value)] = state
        return cast(Result, value)

    def step(self, step: Step[Result]) -> Done[Result]:
        name = f"{step.kind} {step.subject}"
        builds = (f"build {each}" for each in step.uses)
        self._states[name], done = self._run(step.kind, name, Local(step.perform), builds)
        return cast(Done[Result], done)

    publish_handoff = staticmethod(publishing.publish_handoff)

    def _run(self, kind: str, name: str, work: Local, after: Iterable[object]) -> tuple[State[Any], Any]:
        inputs: list[object] = [allow_failure(self._states[each]) for each in after if each in self._states]
        named = _in_process.with_options(name=kind, task_run_name=publishing.task_name(name))
        state = named(work, inputs, return_state=True)
        value = value_of(state.result(raise_on_failure=False))
        if isinstance(value, CancelledError):
            raise value
        return state, value
