"""The pieces of work that a worker can be given. Each runs in a process of its own, and gives results as it goes."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from stretto.engine.contraction.cost import Objective, Order
from stretto.engine.contraction.network import Network
from stretto.engine.contraction.records import Device, ElementType, Planner


class Sample(NamedTuple):
    finalist: int
    seconds: float | None
    problem: str | None = None


class Partial(NamedTuple):
    """What some slices add to a sample of the output's elements."""

    values: Any
    reference: Any
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Bench:
    """Where and in what type a network's random tensors are contracted."""

    network: Network
    dtype: ElementType
    on_gpu: bool
    memory_bytes: int
    seed: int = 0


@dataclass(frozen=True)
class Probe:
    on_gpu: bool
    name: ClassVar[str] = "probe"
    seconds: ClassVar[float | None] = None

    def run(self) -> Iterator[Device]:
        from stretto.engine.contraction import devices

        yield devices.present(on_gpu=self.on_gpu)


@dataclass(frozen=True)
class Search:
    planner: Planner
    network: Network
    objective: Objective
    seeds: range
    end: float | None
    """By the wall clock, since the jobs share one budget and may wait for a worker."""
    on_gpu: ClassVar[bool] = False

    @property
    def seconds(self) -> float | None:
        return None if self.end is None else self.end - time.time()

    @property
    def name(self) -> str:
        return f"plan-{self.planner}-rw-{self.objective.rw_weight:g}"

    def run(self) -> Iterator[Order]:
        from stretto.engine.contraction import planners

        return planners.orders_by(self.planner, self.network, self.objective, self.seeds)


@dataclass(frozen=True)
class Race:
    bench: Bench
    orders: tuple[Order, ...]
    seconds: float
    name: ClassVar[str] = "time-finalists"

    @property
    def on_gpu(self) -> bool:
        return self.bench.on_gpu

    def run(self) -> Iterator[Device | Sample]:
        """The device comes first, as a cluster may have several kinds."""
        from stretto.engine.contraction import devices, trials

        yield devices.present(on_gpu=self.on_gpu)
        yield from trials.race(self.bench, self.orders)


@dataclass(frozen=True)
class Share:
    """One of `count` equal shares of the slices."""

    bench: Bench
    order: Order
    reference: Order
    number: int
    count: int
    seconds: ClassVar[float | None] = None

    @property
    def name(self) -> str:
        return f"slices-{self.number + 1}-of-{self.count}"

    @property
    def on_gpu(self) -> bool:
        return self.bench.on_gpu

    def run(self) -> Iterator[Partial]:
        from stretto.engine.contraction import trials

        yield trials.share(self.bench, self.order, self.reference, self.number, self.count)


Job = Probe | Search | Race | Share


@dataclass
class Done:
    results: list[Any]
    problem: str | None = None
