"""Finds the hot loops that can keep their data on the GPU, and prices each by timing it as it would run without."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stretto.base.files import content_of, digest
from stretto.base.timing_lock import alone_on_host
from stretto.kernels.offload import LinearCosts
from stretto.kernels.regions.placement import Placement, heading_of, loops_of
from stretto.kernels.regions.region import Region, region_of
from stretto.kernels.vector import module
from stretto.measure import telemetry
from stretto.model import rules
from stretto.model.gpu_paths import GpuPath
from stretto.model.patterns import Pattern
from stretto.model.targets import Target
from stretto.model.timings import Expert, Gpu
from stretto.offload.checking import SWITCH
from stretto.offload.planning import mark_stem
from stretto.rewrite import portability
from stretto.rewrite.choice import Choice
from stretto.rewrite.text import as_reason
from stretto.rust import prelude, syntax
from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact import tree
from stretto.rust.exact.function import Function, analysed
from stretto.rust.exact.tree import Syntax
from stretto.search.confirmation import Kept
from stretto.search.survey import Survey
from stretto.trials.observed import FunctionKey

_LEAST_SHARE = 0.1
# A kernel does about one operation in the time that a product from the vendor's library does so many.
_FLOPS_IN_STEP = 12
_USUAL_FLOPS, _USUAL_BYTES_PER_SECOND = 20e12, 8e9
# Numbers are also gathered from the program's own lists, into memory that is touched for the first time.
_SECONDS_TO_GATHER_A_BYTE = 5e-10
_USUAL_STEP_HERE = 1e-10


@dataclass(frozen=True)
class HotLoop:
    key: FunctionKey
    name: str
    lines: range
    placement: Placement | None = None
    region: Region | None = None
    refusal: str = ""
    callees: frozenset[FunctionKey] = frozenset()

    def covers(self, target: Target, host: FunctionKey | None) -> bool:
        return host in self.callees or (host == self.key and target.line in self.lines)

    def gpu_path(self, covered: list[Target]) -> GpuPath:
        assert self.placement is not None and self.region is not None
        pattern = covered[0].pattern if covered else Pattern.ELEMENTWISE
        return GpuPath(self.key[0], self.name, pattern, self.region.element_type, Expert.GPU, self.placement.mark)


def hot_loops(survey: Survey) -> list[HotLoop]:
    """The outermost that can be a region, and those around them that cannot. Callers come before their callees."""
    heat, found = survey.sources.with_callees(survey.profile.functions), list[HotLoop]()
    hot = {key for key, seconds in heat.items() if seconds >= _LEAST_SHARE * survey.profile.seconds}
    own = survey.profile.functions
    hot -= _in_earlier_regions(survey, hot)
    for key in sorted(hot, key=lambda key: (-heat[key], own[key] or 0, key)):
        file, item = survey.sources.files[key[0]], survey.sources.item(key)
        is_covered = any(key in each.callees for each in found)
        if not (is_covered or file.rewriter.obstacle or item.outer or item.is_test or item.node.has_error):
            function = analysed(file.rewriter.package, item)
            is_hot_itself = (own[key] or 0) >= _LEAST_SHARE * survey.profile.seconds
            names = {survey.sources.item(each).name for each in hot - {key}}
            found += _among(survey, key, function, function.root, names, is_hot_itself=is_hot_itself)
    # One that was found first may be called by one that took as long.
    return [each for each in found if not any(each.key in other.callees for other in found)]


def _in_earlier_regions(survey: Survey, hot: set[FunctionKey]) -> set[FunctionKey]:
    """With all that their hosts call, going by names."""
    words = {key: syntax.words_in(survey.sources.item(key).node) for key in hot}
    found, size = {key for key in hot if any(word.endswith(module.REGION_ENDING) for word in words[key])}, 0
    while size < (size := len(found)):
        found |= {key for key in hot if any(survey.sources.item(key).name in words[each] for each in found)}
    return found


def _among(
    survey: Survey, key: FunctionKey, function: Function, outer: Syntax, hot_names: set[str], *, is_hot_itself: bool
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
        yield (found := _tried(survey, key, function, number))
        if found.placement is None:
            yield from _among(survey, key, function, loop, hot_names, is_hot_itself=is_hot_itself)


def _tried(survey: Survey, key: FunctionKey, function: Function, number: int) -> HotLoop:
    loop, item, package = loops_of(function)[number], function.item, function.package
    found = HotLoop(key, item.name, range(loop.raw.start_point.row + 1, loop.raw.end_point.row + 2))
    try:
        region = region_of(function, loop)
        portability.require_portable(function, [Replacement(0, 0, "", {frozenset(): region.definition})])
    except DeclinedError as reason:
        return replace(found, refusal=str(reason))
    except Exception as error:  # leaving the code alone is always right
        return replace(found, refusal=as_reason(error))
    mark = f"{mark_stem(item.name)}-{digest(region.definition.encode() + item.file.source)[:12]}"
    callees = frozenset((package.name_of(each.file), each.number) for each in region.callees)
    placement = Placement(*key, number, heading_of(loop), region.definition, region.arguments, mark, region.is_paced)
    return replace(found, placement=placement, region=region, callees=callees)


def priced(loops: list[HotLoop], timed: Kept, gpu: Gpu, fewest_steps: int) -> Iterator[Placement]:
    """`timed` has their placements without prices."""
    seconds_per_step = _seconds_per_step(timed)
    for each in loops:
        assert each.placement is not None
        costs = LinearCosts(
            step_here=seconds_per_step.get(each.placement.mark, _USUAL_STEP_HERE),
            step=_FLOPS_IN_STEP / (gpu.flops_per_second or _USUAL_FLOPS),
            byte=1 / (gpu.bytes_per_second or _USUAL_BYTES_PER_SECOND) + _SECONDS_TO_GATHER_A_BYTE,
            start=gpu.startup_seconds,
            fewest_elements=fewest_steps,
        )
        threads = module.MANY_THREADS if _has_threads(each, timed.choice) else module.ONE_THREAD
        yield replace(each.placement, costs=costs, most_threads=threads)


def _has_threads(loop: HotLoop, choice: Choice) -> bool:
    return any(group.rule == rules.UNTIMED and group[:2] in {loop.key, *loop.callees} for group in choice.groups)


def _seconds_per_step(timed: Kept) -> dict[str, float]:
    """On one thread, by mark."""
    testbed, steps, seconds = timed.baseline.testbed, Counter[str](), dict[str, float]()
    file = testbed.scratch / "telemetry.jsonl"
    with alone_on_host():
        for workload in timed.baseline.behaviours:
            file.unlink(missing_ok=True)
            run = testbed.run(timed.trial.build, workload, environment={SWITCH: "never", telemetry.VARIABLE: str(file)})
            threads = max(1.0, run.cpu_seconds / run.seconds)
            for line in filter(None, telemetry.lines_of(content_of(file) or b"")):
                steps[line.mark] += line.shape[0] * (line.operation == "region")
                seconds[line.mark] = seconds.get(line.mark, 0) + line.seconds * threads * (line.operation == "loop")
    return {mark: own / steps[mark] for mark, own in seconds.items() if own and steps[mark]}
