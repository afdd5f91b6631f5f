"""Finds the hot loops that can keep their data on the GPU, and prices each by timing it as it would run without."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from stretto.base.files import digest
from stretto.base.timing_lock import alone_on_host
from stretto.kernels.offload import LinearCosts
from stretto.kernels.regions.placement import Placement, heading_of, loops_of
from stretto.kernels.regions.region import Region, region_of
from stretto.kernels.regions.shapes import UNSEEN, Shapes
from stretto.kernels.vector import module
from stretto.model import rules
from stretto.model.gpu_paths import GpuPath
from stretto.model.patterns import Pattern
from stretto.model.targets import Target
from stretto.model.timings import Expert, Gpu
from stretto.offload import checking
from stretto.offload.planning import mark_stem
from stretto.offload.shapes import LoopKey, shapes_of
from stretto.rewrite import portability
from stretto.rewrite.choice import Choice
from stretto.rewrite.text import as_reason
from stretto.rust import prelude, syntax
from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact import tree
from stretto.rust.exact.function import Function, analysed
from stretto.rust.exact.tree import Syntax
from stretto.search.confirmation import Kept
from stretto.search.sources import Sources
from stretto.search.survey import Survey
from stretto.trials.observed import FunctionKey
from stretto.trials.original import Original

_LEAST_SHARE = 0.1
# A nest whose work outgrows its data, and that runs once beside a loop, is all that is left once that is on the GPU.
_LEAST_SHARE_BESIDE_A_REGION = 0.003
# A kernel does about one operation in the time that a product from the vendor's library does so many.
_FLOPS_IN_STEP = 12
_USUAL_FLOPS, _USUAL_BYTES_PER_SECOND = 20e12, 8e9
# Numbers are also gathered from the program's own lists, into memory that is touched for the first time.
_SECONDS_TO_GATHER_A_BYTE = 5e-10
_USUAL_STEP_HERE = 1e-10


@dataclass(frozen=True)
class HotLoop:
    key: FunctionKey
    number: int
    """Its place among the function's loops."""
    name: str
    lines: range
    span: range
    """Its bytes in the file."""
    placement: Placement | None = None
    region: Region | None = None
    refusal: str = ""
    callees: frozenset[FunctionKey] = frozenset()

    def holds(self, host: FunctionKey | None, line: int) -> bool:
        return host in self.callees or (host == self.key and line in self.lines)

    def refused(self, reason: str) -> "HotLoop":
        return replace(self, placement=None, region=None, refusal=reason, callees=frozenset())

    def gpu_path(self, covered: list[Target]) -> GpuPath:
        assert self.placement is not None and self.region is not None
        pattern = covered[0].pattern if covered else Pattern.ELEMENTWISE
        return GpuPath(self.key[0], self.name, pattern, self.region.element_type, Expert.GPU, self.placement.mark)


class Finder:
    """`sent` has the files and lines of the nests that their own kernels send to the GPU."""

    def __init__(self, survey: Survey, sent: set[tuple[str, int]]) -> None:
        self._survey, self._sent = survey, sent
        self._tried: dict[LoopKey, HotLoop] = {}

    def loops(self) -> list[HotLoop]:
        """The outermost that can be a region, and those around them that cannot. Callers come before their callees."""
        found = self._loops_from(_LEAST_SHARE, [])
        if any(each.region for each in found):
            beside = self._loops_from(_LEAST_SHARE_BESIDE_A_REGION, found)
            found += [each for each in beside if each.region and each.region.reuses_data]
        # One that was found first may be called by one that took as long.
        found = [each for each in found if not _is_covered(self._survey, each.key, found)]
        return [each for each in found if (each.key[0], each.lines[0]) not in self._sent]

    def take_shapes(self, original: Original) -> None:
        sources = self._survey.sources
        for loop, shapes in shapes_of([(each.key, each.number) for each in self.loops()], sources, original).items():
            if (shaped := _as_region(sources, *loop, shapes)).region or not self._tried[loop].region:
                self._tried[loop] = shaped

    def refuse(self, loops: list[HotLoop], reason: str) -> None:
        self._tried |= {(each.key, each.number): each.refused(reason) for each in loops}

    def _loops_from(self, least_share: float, known: list[HotLoop]) -> list[HotLoop]:
        survey = self._survey
        own, least, found = survey.profile.functions, least_share * survey.profile.seconds, list[HotLoop]()
        heat = survey.sources.with_callees(own)
        hot = {key for key, seconds in heat.items() if seconds >= least}
        hot -= _in_earlier_regions(survey, hot)
        for key in sorted(hot - {each.key for each in known}, key=lambda key: (-heat[key], own[key] or 0, key)):
            file, item = survey.sources.files[key[0]], survey.sources.item(key)
            is_editable = not (file.rewriter.obstacle or item.outer or item.is_test or item.node.has_error)
            if is_editable and not _is_covered(survey, key, known + found):
                function, tried = analysed(file.rewriter.package, item), partial(self._once, key)
                names = {survey.sources.item(each).name for each in hot - {key}}
                found += _among(tried, function, function.root, names, is_hot_itself=(own[key] or 0) >= least)
        return found

    def _once(self, key: FunctionKey, number: int) -> HotLoop:
        if (key, number) not in self._tried:
            self._tried[key, number] = _as_region(self._survey.sources, key, number, UNSEEN)
        return self._tried[key, number]


def _is_covered(survey: Survey, key: FunctionKey, loops: list[HotLoop]) -> bool:
    """Whether regions make all the calls of a function, going by names. One may come before the loop."""
    name, around = survey.sources.item(key).name, [each for each in loops if key in each.callees]
    for caller in (each for each, seconds in survey.coverage.functions.items() if seconds is not None and around):
        item = survey.sources.item(caller)
        mentions = (each for each in item.file.mentions_of(name) if item.file.function_around(each.start_byte) is item)
        lines = [each.start_point.row + 1 for each in mentions if caller != key]
        if not all(any(each.holds(caller, line) for each in around) for line in lines):
            return False
    return bool(around)


def _in_earlier_regions(survey: Survey, hot: set[FunctionKey]) -> set[FunctionKey]:
    """With all that their hosts call, going by names."""
    words = {key: syntax.words_in(survey.sources.item(key).node) for key in hot}
    found, size = {key for key in hot if any(word.endswith(module.REGION_ENDING) for word in words[key])}, 0
    while size < (size := len(found)):
        found |= {key for key in hot if any(survey.sources.item(key).name in words[each] for each in found)}
    return found


def _among(
    tried: Callable[[int], HotLoop], function: Function, outer: Syntax, hot_names: set[str], *, is_hot_itself: bool
) -> Iterator[HotLoop]:
    for number, loop in enumerate(loops_of(function)):
        around = next((each for each in loop.ancestors() if each.kind in tree.LOOPS), function.root)
        is_nest = any(each.kind in tree.LOOPS or each.kind == "closure_expression" for each in loop["body"].walk())
        is_hot = (is_hot_itself and is_nest) or not hot_names.isdisjoint(syntax.words_in(loop.raw))
        tests = (each["condition"].text for each in loop.ancestors() if each.kind == "if_expression")
        if (
            around is not outer
            or not is_hot
            or not loop.is_statement
            or any(prelude.KERNEL_MODULE in each for each in tests)
        ):
            continue
        yield (found := tried(number))
        if found.placement is None:
            yield from _among(tried, function, loop, hot_names, is_hot_itself=is_hot_itself)


def _as_region(sources: Sources, key: FunctionKey, number: int, shapes: Shapes) -> HotLoop:
    function = analysed(sources.files[key[0]].rewriter.package, sources.item(key))
    loop, item, package = loops_of(function)[number], function.item, function.package
    lines = range(loop.raw.start_point.row + 1, loop.raw.end_point.row + 2)
    found = HotLoop(key, number, item.name, lines, range(*loop.raw.byte_range))
    try:
        region = region_of(function, loop, shapes)
        portability.require_portable(function, [Replacement(0, 0, "", {frozenset(): region.definition})])
    except DeclinedError as reason:
        return found.refused(str(reason))
    except Exception as error:  # leaving the code alone is always right
        return found.refused(as_reason(error))
    mark = f"{mark_stem(item.name)}-{digest(region.definition.encode() + item.file.source)[:12]}"
    callees = frozenset((package.name_of(each.file), each.number) for each in region.callees)
    placement = Placement(*key, number, heading_of(loop), region.definition, region.arguments, mark, region.is_paced)
    return replace(found, placement=placement, region=region, callees=callees)


def priced(loops: list[HotLoop], timed: Kept, gpu: Gpu, fewest_steps: int) -> Iterator[tuple[Placement, int]]:
    """`timed` has their placements without prices. Each comes with the steps of the workloads' longest run of it."""
    seen = _seen_on_one_thread(timed)
    for each in loops:
        assert each.placement is not None
        steps, seconds = seen.get(each.placement.mark, (0, 0.0))
        costs = LinearCosts(
            step_here=seconds / steps if steps else _USUAL_STEP_HERE,
            step=_FLOPS_IN_STEP / (gpu.flops_per_second or _USUAL_FLOPS),
            byte=1 / (gpu.bytes_per_second or _USUAL_BYTES_PER_SECOND) + _SECONDS_TO_GATHER_A_BYTE,
            start=gpu.startup_seconds,
            fewest_elements=fewest_steps,
        )
        threads = module.MANY_THREADS if _has_threads(each, timed.choice) else module.ONE_THREAD
        yield replace(each.placement, costs=costs, most_threads=threads), steps


def _has_threads(loop: HotLoop, choice: Choice) -> bool:
    return any(group.rule == rules.UNTIMED and group[:2] in {loop.key, *loop.callees} for group in choice.groups)


def _seen_on_one_thread(timed: Kept) -> dict[str, tuple[int, float]]:
    """By mark, the steps and the seconds of the program's own loop, in the workload where it does the most."""
    testbed, found = timed.baseline.testbed, dict[str, tuple[int, float]]()
    with alone_on_host():
        for workload in timed.baseline.behaviours:
            run, lines = checking.watched(testbed, timed.trial.build, workload, "loop")
            threads = max(1.0, run.cpu_seconds / run.seconds)
            for mark in {each.mark for each in lines if each.operation == "region"}:
                own = [each for each in lines if each.mark == mark]
                seen = sum(each.shape[0] for each in own), threads * sum(each.seconds for each in own)
                found[mark] = max(seen, found.get(mark, seen))
    return found
