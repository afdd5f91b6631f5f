"""The messages between a worker and the process that it times in, as lines of JSON."""

from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from pydantic import TypeAdapter

from stretto.engine.measure.timings import Candidate, Gpu, Timing

Device = Literal["cpu", "gpu"]


@dataclass(frozen=True)
class Job:
    device: Device
    candidates: list[Candidate] = field(default_factory=list)
    kernel_folder: str | None = None
    call_seconds: float = 0.0
    memory_bytes: int = 0


@dataclass(frozen=True)
class Reply:
    """One is sent when the device has started, then one for each candidate."""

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
