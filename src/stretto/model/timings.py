"""Benchmark requests and results, and the machine profile that stores them."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Literal, get_args

from pydantic import Field

from stretto.model.patterns import Pattern, Shape

ElementType = Literal["f32", "f64", "i32", "i64"]
ELEMENT_TYPES: tuple[ElementType, ...] = get_args(ElementType)
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_Rate = Seconds
StoredShape = Annotated[tuple[Annotated[int, Field(gt=0, lt=2**200)], ...], Field(min_length=1, max_length=3)]


class Expert(StrEnum):
    """An implementation that is timed. NumPy is a baseline, and stands for SIMD where there is no Rust."""

    SCALAR = "scalar"
    SIMD = "simd"
    THREADS = "threads"
    TRUENO_SIMD = "trueno_simd"
    NUMPY = "numpy"
    GPU = "gpu"
    TRUENO_GPU = "trueno_gpu"


def benchmarked_as(element_type: str | None) -> ElementType:
    """The type of the same kind and the nearest width. An unknown type is timed as f64."""
    if element_type is None or element_type == "f64":
        return "f64"
    if element_type == "f32":
        return "f32"
    return "i32" if element_type[1:] in ("8", "16", "32") else "i64"


def element_bytes(element_type: ElementType) -> int:
    return int(element_type[1:]) // 8


@dataclass(frozen=True)
class Candidate:
    pattern: Pattern
    element_type: ElementType
    shape: StoredShape

    @property
    def flops(self) -> int:
        return self.pattern.flops(self.shape)

    @property
    def data_bytes(self) -> int:
        return sum(self.pattern.array_lengths(self.shape)) * element_bytes(self.element_type)

    @property
    def is_typical(self) -> bool:
        return self.shape == self.pattern.typical_shape(self.pattern.elements(self.shape))

    def with_shape(self, shape: Shape) -> "Candidate":
        return Candidate(self.pattern, self.element_type, shape)

    def __str__(self) -> str:
        return f"{self.pattern} {self.element_type} {'x'.join(map(str, self.shape))}"


@dataclass(frozen=True)
class Timing:
    candidate: Candidate
    expert: Expert
    measured_shape: StoredShape
    """Smaller than the candidate's where that was over the limit of time or memory."""
    samples: Annotated[tuple[Seconds, ...], Field(min_length=1)]
    """Seconds per call at the measured shape. On the GPU they include both transfers."""
    threads: Annotated[int, Field(gt=0)] = 1

    @property
    def is_extrapolated(self) -> bool:
        return self.measured_shape != self.candidate.shape

    @property
    def seconds(self) -> float:
        scale = self.candidate.flops / self.candidate.pattern.flops(self.measured_shape)
        return statistics.median(self.samples) * scale

    @property
    def spread(self) -> float:
        return spread_of(self.samples)


def spread_of(samples: Sequence[float]) -> float:
    """The interquartile range, as a share of the median."""
    if len(samples) < 2:
        return 0.0
    lower, median, upper = statistics.quantiles(samples, method="inclusive")
    return (upper - lower) / median


@dataclass(frozen=True)
class Cpu:
    fingerprint: str
    model: str
    cores: int
    memory_bytes: int
    instruction_set: str | None
    """What the SIMD kernels ran on. None where there is no Rust."""
    rustc: str | None
    numpy: str


@dataclass(frozen=True)
class Gpu:
    fingerprint: str
    name: str
    memory_bytes: int
    driver: str
    cupy: str
    startup_seconds: Seconds
    """From a fresh process to the end of its first product: what a program pays once."""
    bytes_per_second: _Rate | None = None
    """From pageable host memory."""
    flops_per_second: _Rate | None = None
    """Of a product of `f32` that is on the device."""
    trueno_startup_seconds: Seconds | None = None


@dataclass
class MachineProfile:
    """What `stretto calibrate` writes and `--machine` reads."""

    schema: Literal[1] = 1
    cpu: Cpu | None = None
    gpu: Gpu | None = None
    timings: list[Timing] = field(default_factory=list)

    def merged(self, other: "MachineProfile") -> "MachineProfile":
        return MachineProfile(
            cpu=self.cpu or other.cpu, gpu=self.gpu or other.gpu, timings=self.timings + other.timings
        )
