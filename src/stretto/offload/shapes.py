"""Learns from the workloads which of a loop's lists have items of different sizes, such as a network's layers."""

from collections.abc import Mapping

from stretto.cargo.build import BuildError
from stretto.kernels.guard import seals
from stretto.kernels.regions import sighting
from stretto.kernels.regions.placement import loops_of
from stretto.kernels.regions.shapes import Shapes
from stretto.rust import edits
from stretto.rust.exact.function import analysed
from stretto.search.sources import Sources
from stretto.trials.observed import FunctionKey
from stretto.trials.original import Original
from stretto.trials.profile import built_with_probes

LoopKey = tuple[FunctionKey, int]
"""With its place among the function's loops."""


def shapes_of(loops: list[LoopKey], sources: Sources, original: Original) -> Mapping[LoopKey, Shapes]:
    """Only of those that have such a list. A region checks what it takes from them, so they may be wrong."""
    testbed, probes = sources.testbed, dict[str, list[edits.Replacement]]()
    for name, (key, number) in enumerate(loops):
        function = analysed(sources.files[key[0]].rewriter.package, item := sources.item(key))
        shift = item.node.start_byte - function.root.start
        for start, end, text, *_ in sighting.probes(function, loops_of(function)[number], str(name)):
            probes.setdefault(key[0], []).append(edits.Replacement(start + shift, end + shift, text))
    if not probes:
        return {}
    files = ((sources.files[name], own) for name, own in probes.items())
    probed = {file.path: edits.applied(file.declarations.source, own) for file, own in files}
    try:
        build = built_with_probes(original, seals.renewed(probed, sources.originals))
    except BuildError:
        return {}
    (lines := testbed.scratch / "shapes").write_bytes(b"")
    for workload in build.executables:
        testbed.run(build, workload, environment={sighting.VARIABLE: str(lines)})
    return {loops[int(name)]: own for name, own in sighting.shapes_in(lines.read_text().splitlines()).items()}
