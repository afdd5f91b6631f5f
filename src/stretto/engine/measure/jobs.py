"""The messages between a worker and the process that it times in, as lines of JSON."""

from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from pydantic import TypeAdapter

from stretto.engine.measure.timings import Candidate, Expert, Gpu, Timing

Device = Literal["cpu", "gpu"]


@dataclass(frozen=True)
class Request:
    candidate: Candidate
    experts: list[Expert]


@dataclass(frozen=True)
class Job:
    device: Device
    experts: list[Expert]
    requests: list[Request] = field(default_factory=list)
    kernel_folder: str | None = None
    threads: int = 1
    call_seconds: float = 0.0
    memory_bytes: int = 0


@dataclass(frozen=True)
class Reply:
    """One is sent when the device has started, then one for each request."""

    instruction_set: str | None = None
    gpu: Gpu | None = None
    timings: list[Timing] = field(default_factory=list)
    problem: str | None = None


@cache
def job_adapter() -> TypeAdapter[Job]:
    return TypeAdapter(Job)


@cache
def reply_adapter() -> TypeAdapter[Reply]:
    return TypeAdapter(Reply)
