"""Let a kernel pack a matrix once, where a loop takes it with one vector after another, in whichever function.

    for x in samples { layer(&weights, x); }
    ->    let packs = Packs::kept(); for x in samples { layer(&weights, x, &packs); }

The packed copy has the outputs side by side, so the kernel loads whole vectors. A matrix is known by where it lies, and
the borrow checker proves that it stays there unchanged. Up to three functions in between get a parameter. While the
loop runs, each kernel keeps up to 16 copies of 64 MiB at most.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from stretto.kernels.vector import ahead, in_place, packing, packs
from stretto.kernels.vector.kernel import Kernel
from stretto.kernels.vector.printing import Names
from stretto.rewrite.hand_down import Cache, HandDown
from stretto.rewrite.rules import vectorize_reductions, vectorize_updates
from stretto.rust import edits, syntax
from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact import tree, uses
from stretto.rust.exact.function import Function
from stretto.rust.exact.items import Item
from stretto.rust.exact.tree import Syntax


def may_apply_to(item: Item) -> bool:
    return not syntax.words_in(item.node).isdisjoint(("for", "while", "map", "for_each", "from_fn"))


def sites(function: Function) -> Iterator[Syntax]:
    yield from vectorize_reductions.sites(function)
    yield from vectorize_updates.sites(function)


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    """Where there is no kernel, the rules that make them say why."""
    if (found := _kernel_at(function, site)) is None or (packable := packing.as_packable(found[0])) is None:
        return []
    nest, statement = found[1], tree.statement_of(found[1])
    places = ((node, uses.place_of(function, node)) for node in statement.walk())
    older = ((node, place) for node, place in places if place and not statement.holds(place.root.node))
    matrix = next((node for node, place in older if place.name == packable.argument), None)
    if matrix is None or packing.place_lent_before(statement, packable):
        return []
    chain = HandDown(function, nest, [matrix])
    if not chain.is_repeated:
        return []
    lent = ("" if function.type_of(matrix).is_reference else "&") + packable.argument

    def using(name: str) -> list[Replacement]:
        # It goes unused if the kernel is taken out.
        variable = "_" + Names(re.findall(r"\b_(\w+)", function.root.text)).fresh("matrix")
        return [edits.lines_before(function, statement, packs.lending(variable, name, lent))]

    made, unused = f"{packs.TYPE}::kept()", f"{packs.TYPE}::not_kept()"
    cache = Cache(packs.NAME, made, unused, lambda _, lifetime: f"{packs.TYPE}<{lifetime}>")
    return chain.replacements(cache, using)


def _kernel_at(function: Function, site: Syntax) -> tuple[Kernel, Syntax] | None:
    """The one that a later rule will make, and the loop before which it is called."""
    around = ahead.loops_around(function, site)
    for count in range(len(around), 0, -1) if vectorize_reductions.reduces(function, site) else ():
        with suppress(DeclinedError):
            return ahead.lift(function, site, around[:count])[0], around[count - 1].node
    with suppress(DeclinedError):
        if site.kind in tree.LOOPS and (kernel := in_place.lift(function, site)) is not None:
            return kernel, site
    return None
