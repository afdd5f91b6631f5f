"""Puts a program's loops on the GPU, with no search and no timing."""

from compiled import declarations_of
from offloads import ALWAYS_PAYS
from support import kernels_of

from stretto.kernels.offload import Offload
from stretto.kernels.regions.placement import Placement, heading_of, loops_of
from stretto.kernels.regions.region import region_of
from stretto.model.patterns import Pattern
from stretto.model.timings import Expert
from stretto.rewrite.choice import Choice
from stretto.rewrite.draft import FileRewriter
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import tree
from stretto.rust.exact.function import analysed

ON_THE_GPU = [Offload("main.rs", 0, Pattern.STENCIL, "f64", "", Expert.GPU)]
"""For the dependency."""


def with_regions(source, is_host, costs=ALWAYS_PAYS, *, checks_overflow=False):
    """Each outermost loop of a host is tried, and marked with its name. Gives the text and the refusals."""
    rewriter = FileRewriter.alone(
        declarations_of(source.encode(), "main.rs", checks_overflow=checks_overflow), "main.rs"
    )
    placed, refusals = set(), {}
    for item in (each for each in rewriter.file.functions if is_host(each.name)):
        function = analysed(rewriter.package, item)
        for number, loop in enumerate(loops_of(function)):
            try:
                if not any(each.kind in tree.LOOPS for each in loop.ancestors()):
                    own = region_of(function, loop)
                    placed.add(
                        Placement(
                            "main.rs",
                            item.number,
                            number,
                            heading_of(loop),
                            own.definition,
                            own.arguments,
                            item.name,
                            own.is_paced,
                            costs,
                        )
                    )
            except DeclinedError as reason:
                refusals[item.name] = str(reason)
    draft = rewriter.draft(Choice(frozenset(), regions=frozenset(placed)))
    return draft.source.decode() + kernels_of(rewriter, draft), refusals
