"""Where a region is called, and at what prices it takes the GPU."""

from dataclasses import dataclass

from stretto.kernels.offload import LinearCosts
from stretto.kernels.vector import module
from stretto.rust import edits
from stretto.rust.edits import Replacement
from stretto.rust.exact import tree
from stretto.rust.exact.function import Function
from stretto.rust.exact.tree import Syntax

NAME, PRICES, TRIPS = "<name>", "<prices>", "<trips>"
"""These stand in a region's text until they are known."""
_NEVER_PAYS = LinearCosts(0.0, start=1e9)


@dataclass(frozen=True)
class Placement:
    file: str
    function: int
    loop: int
    """Its place among the function's loops."""
    heading: str
    """By it, a loop that an earlier rule has moved or changed is noticed."""
    definition: str
    arguments: str
    mark: str
    is_paced: bool
    """Whether the loop can change sides between two trips."""
    costs: LinearCosts = _NEVER_PAYS
    most_threads: str = "1"

    def fits(self, function: Function) -> bool:
        return self.heading in [heading_of(each) for each in loops_of(function)[self.loop : self.loop + 1]]

    def call(self, function: Function) -> list[Replacement]:
        loop, path = loops_of(function)[self.loop], module.path_from(function)
        pace, trips = function.fresh_name("pace"), function.fresh_name("trips")
        tried = f"{path}::{self._name(function)}(&mut {pace}, {self.arguments.replace(TRIPS, trips)}).is_none()"
        opening = f"let mut {pace} = {path}::{'paced_loop' if self.is_paced else 'whole_loop'}();\n"
        closing = edits.after(loop, f"\n}}\nstd::mem::drop({pace});")
        if not self.is_paced:
            return [edits.before(loop, f"{opening}if {tried} {{\n"), closing]
        if items := loop.get("value"):
            opening = f"let mut {trips} = {items.text};\n{opening}"
            change = [Replacement(items.outer_start, items.outer_end, f"{pace}.over(&mut {trips})")]
        elif test := loop.get("condition"):
            wraps = test.name == "||" and not test.has_parentheses
            change = [edits.before(test, f"{pace}.allows() && {'(' * wraps}"), edits.after(test, ")" * wraps)]
        else:
            keyword = loop.start + loop.text.index("loop", len(loop.children[0].text) * (len(loop.children) > 1))
            change = [Replacement(keyword, keyword + len("loop"), f"while {pace}.allows()")]
        return [edits.before(loop, f"{opening}while {tried} && {pace}.takes_turn() {{\n"), *change, closing]

    def written(self, function: Function) -> str:
        prices = f'"{self.mark}", {self.costs.as_rust()}, {self.most_threads}'
        return self.definition.replace(NAME, self._name(function), 1).replace(PRICES, prices, 1)

    def _name(self, function: Function) -> str:
        return module.region_name(function, self.loop)


def heading_of(loop: Syntax) -> str:
    """With those of the loops in it."""
    loops = (each for each in loop.walk() if each.kind in tree.LOOPS)
    return " ".join(f"{each.kind} {each['pattern'].text if each.get('pattern') else ''}" for each in loops)


def loops_of(function: Function) -> list[Syntax]:
    return [node for node in function.nodes if node.kind in tree.LOOPS]
