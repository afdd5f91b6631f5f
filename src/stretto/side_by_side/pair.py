"""The two instrumented programs, and what each function needs in order to be called in both."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from random import Random

from stretto.side_by_side.building import Instrumented
from stretto.side_by_side.inputs import Draw, Materials, UnbuildableError
from stretto.side_by_side.items import Key
from stretto.side_by_side.plan import Plan
from stretto.side_by_side.recording import Log
from stretto.side_by_side.serving import Server
from stretto.side_by_side.shapes import Shape, Shapes
from stretto.side_by_side.stock import Literals, Stock
from stretto.side_by_side.values import Call
from stretto.trials.testbed import Testbed

_DRAWS_TO_TELL = 60


class UnconfinedError(Exception):
    pass


@dataclass
class Pair:
    """One executable of the workloads', in both versions."""

    old: Server
    new: Server
    old_shapes: Shapes
    shapes: Shapes
    plan: Plan
    log: Log

    def obstacle_of(self, number: int) -> str | None:
        if not self._takes_the_same(number):
            return "takes other types than it did"
        materials, random = self.materials(Literals([]), Stock(self.shapes), is_tame=False), Random(0)
        for _ in range(_DRAWS_TO_TELL):
            try:
                Draw(random, materials, sorts=False).call(number)
                return None
            except UnbuildableError as error:
                lacking = error
        return f"takes a `{lacking}`, which cannot be built"

    def recorded(self, number: int) -> list[Call]:
        """Those of its calls that can be made again, in both versions."""
        parameters = self.shapes.parameters[number]
        sealed = [
            each.short_name for each in self.shapes.within(parameters, opens_sealed=True) if self.shapes.is_sealed(each)
        ]
        if any(self._is_made_otherwise(name, number) for name in sealed):
            return []
        return [
            Call(number, arguments)
            for arguments, is_whole in self.log.calls.get(number, ())
            if (is_whole or not sealed)
            and len(arguments) == len(parameters)
            and all(map(self.shapes.fits, arguments, parameters))
        ]

    def materials(self, literals: Literals, hints: Stock, *, is_tame: bool) -> Materials:
        return Materials(self.shapes, self._makers, literals, self._stock, hints, is_tame)

    @cached_property
    def _stock(self) -> Stock:
        stock = Stock(self.shapes)
        for number in filter(self._takes_the_same, self.shapes.parameters):
            for call in (calls := self.recorded(number))[:: len(calls) // 20 + 1]:
                stock.add(call.fields, self.shapes.parameters[number])
        return stock

    @cached_property
    def _makers(self) -> dict[Shape, list[int]]:
        found = defaultdict(list)
        for number, made in sorted(self.shapes.makes.items()):
            held = self.shapes.within(self.shapes.parameters[number], opens_sealed=False)
            if self._takes_the_same(number) and all(each.kind != "unknown" for each in held):
                found[made].append(number)
        return found

    def _takes_the_same(self, number: int) -> bool:
        own, before = self.shapes.parameters[number], self.old_shapes
        named = (each.name for each in self.shapes.within(own, opens_sealed=False) if not self.shapes.is_sealed(each))
        return own == before.parameters.get(number) and all(
            self.shapes.variants.get(each) == before.variants.get(each) for each in named
        )

    def _is_made_otherwise(self, name: str, number: int) -> bool:
        """Then one that was recorded in the new version may break a promise that the old one relies on."""
        plan = self.plan
        changed = (each.key for each in plan.types.makers(name) if each.key in plan.changes.offsets)
        held = {each.name for each in plan.types.reached_from([name])}
        return not held.isdisjoint(plan.changes.redefined) or any(plan.numbers.get(key) != number for key in changed)


def pairs_of(testbed: Testbed, plan: Plan, old: Instrumented, new: Instrumented, log: Log) -> dict[Key, Pair]:
    """For each function, the first executable that has it. Raises `UnconfinedError`."""

    def each_pair() -> Iterator[Pair]:
        before = {
            (each.name, each.kinds, each.is_test, each.package_folder): each for each in old.build.every_executable()
        }
        for executable in new.build.every_executable():
            if former := before.pop(
                (executable.name, executable.kinds, executable.is_test, executable.package_folder), None
            ):
                servers = Server(former, testbed.scratch), Server(executable, testbed.scratch)
                if None in (described := [each.describe() for each in servers]):
                    raise UnconfinedError
                old_shapes, shapes = (Shapes(each or [], plan.types.is_sealed) for each in described)
                yield Pair(*servers, old_shapes, shapes, plan, log)

    pairs = list(each_pair())[::-1]
    return {
        key: pair
        for pair in pairs
        for key, number in plan.numbers.items()
        if number in pair.shapes.parameters and number in pair.old_shapes.parameters
    }
