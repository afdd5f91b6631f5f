"""Puts a program's loops on the GPU, with no search and no timing."""

import subprocess

from compiled import declarations_of
from offloads import ALWAYS_PAYS
from support import kernels_of

from stretto.kernels.offload import Offload
from stretto.kernels.regions import sighting
from stretto.kernels.regions.placement import Placement, heading_of, loops_of
from stretto.kernels.regions.region import region_of
from stretto.kernels.regions.shapes import UNSEEN
from stretto.model.patterns import Pattern
from stretto.model.timings import Expert
from stretto.rewrite.choice import Choice
from stretto.rewrite.draft import FileRewriter
from stretto.rust import edits
from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact import tree
from stretto.rust.exact.function import analysed

ON_THE_GPU = [Offload("main.rs", 0, Pattern.STENCIL, "f64", "", Expert.GPU)]
"""For the dependency."""


def outermost_loops(rewriter, is_host):
    for item in (each for each in rewriter.file.functions if is_host(each.name)):
        function = analysed(rewriter.package, item)
        for number, loop in enumerate(loops_of(function)):
            if not any(each.kind in tree.LOOPS for each in loop.ancestors()):
                yield function, number, loop


def rewriter_of(source, *, checks_overflow=False):
    return FileRewriter.alone(declarations_of(source.encode(), "main.rs", checks_overflow=checks_overflow), "main.rs")


def shapes_seen(rewriter, is_host, folder):
    """By the names of the hosts, each with its loop's number."""
    probes = [
        Replacement(start + shift, end + shift, text)
        for function, number, loop in outermost_loops(rewriter, is_host)
        for shift in [function.item.node.start_byte - function.root.start]
        for start, end, text, *_ in sighting.probes(function, loop, f"{function.item.name} {number}")
    ]
    (folder / "probed.rs").write_bytes(edits.applied(rewriter.file.source, probes))
    subprocess.run(
        ["rustc", "--edition=2021", "-Coverflow-checks=off", "-Awarnings", "probed.rs"], cwd=folder, check=True
    )
    (lines := folder / "shapes").write_text("")
    subprocess.run([folder / "probed"], env={sighting.VARIABLE: lines}, stdout=subprocess.DEVNULL, check=True)
    return sighting.shapes_in(lines.read_text().splitlines())


def with_regions(source, is_host, costs=ALWAYS_PAYS, *, checks_overflow=False, shapes_of=lambda _: None):
    """Each outermost loop of a host is tried, and marked with its name. Gives the text and the refusals."""
    rewriter, placed, refusals = rewriter_of(source, checks_overflow=checks_overflow), set(), {}
    for function, number, loop in outermost_loops(rewriter, is_host):
        item = function.item
        try:
            own = region_of(function, loop, shapes_of(f"{item.name} {number}") or UNSEEN)
        except DeclinedError as reason:
            refusals[item.name] = str(reason)
        else:
            where = "main.rs", item.number, number, heading_of(loop)
            placed.add(Placement(*where, own.definition, own.arguments, item.name, own.is_paced, costs))
    draft = rewriter.draft(Choice(frozenset(), regions=frozenset(placed)))
    return draft.source.decode() + kernels_of(rewriter, draft), refusals
