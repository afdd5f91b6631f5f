"""Starts the process that times, and reads its replies."""

import tempfile
from collections.abc import Generator
from contextlib import closing

from stretto.engine import children
from stretto.engine.measure import host
from stretto.engine.measure.jobs import Job, Reply, job_adapter, reply_adapter

_PATIENCE_SECONDS = 120


def replies_to(job: Job) -> Generator[Reply, None, None]:
    """If the process dies, the last one says so."""
    module = "stretto.engine.measure.timing_process"
    with (
        tempfile.TemporaryFile() as errors,
        children.python_child(module, host.timing_environment(job.threads), errors, 2) as child,
    ):
        children.send_line(child, job_adapter().dump_json(job))
        for line in children.lines_of(child, _PATIENCE_SECONDS + 100 * job.call_seconds):
            yield reply_adapter().validate_json(line)
        status = child.wait()
        yield Reply(problem=f"the timing process ended with status {status}. {children.last_words(errors)}".strip())


def first_reply(job: Job) -> Reply:
    with closing(replies_to(job)) as replies:
        return next(replies)
