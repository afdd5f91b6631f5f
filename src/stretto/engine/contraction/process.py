"""Runs a job in a process of its own, which can be stopped at any point and takes its memory with it."""

import base64
import os
import pickle
import sys
import tempfile
import time
from contextlib import nullcontext

from stretto.engine import cancellation, children, timing_lock
from stretto.engine.contraction.jobs import Done, Job, Probe, Search
from stretto.engine.cores import usable_cores
from stretto.engine.measure import host

_MODULE = "stretto.engine.contraction.process"
_A_WEEK = 7 * 86_400.0


def perform(job: Job) -> Done:
    """When its time is up, the job ends with the results that it has given."""
    if isinstance(job, Probe) and not job.on_gpu:
        return Done(list(job.run()))
    if job.seconds is not None and job.seconds <= 0:
        return Done([])
    is_planning, done = isinstance(job, Search), Done([])
    # Each GPU worker has a device to itself, but the cores are everybody's.
    turn = (
        timing_lock.while_nothing_is_timed()
        if is_planning
        else nullcontext()
        if job.on_gpu
        else timing_lock.alone_on_host()
    )
    # cotengra's seeds do not cover the order of its sets.
    environment = host.timing_environment(1 if is_planning else usable_cores()) | {"PYTHONHASHSEED": "0"}
    with (
        turn,
        tempfile.TemporaryFile() as errors,
        cancellation.until(None if job.seconds is None else time.monotonic() + job.seconds),
        children.python_child(_MODULE, environment, errors, 0) as child,
    ):
        children.send_line(child, _packed(job))
        for line in children.lines_of(child, _A_WEEK):
            done.results.append(_unpacked(line))
        if status := child.wait():
            done.problem = (
                children.last_words(errors)[:300] if status == 1 else f"its process ended with status {status}"
            )
    return done


def _packed(value: object) -> bytes:
    return base64.b64encode(pickle.dumps(value))


def _unpacked(line: bytes) -> object:
    return pickle.loads(base64.b64decode(line))


def main() -> None:
    job = _unpacked(sys.stdin.buffer.readline())
    assert isinstance(job, Job)
    children.when_parent_lets_go(lambda: os._exit(0))
    with children.own_replies() as replies:
        for result in job.run():
            replies.write(_packed(result) + b"\n")
            replies.flush()


if __name__ == "__main__":
    main()
