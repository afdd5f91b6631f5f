"""Says of each target whether the program has come to use the backend that was selected for it."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from stretto.model import rules
from stretto.model.reports import Report
from stretto.model.rewrite import Edit
from stretto.model.routing import NOT_REWRITTEN, RoutedTarget
from stretto.model.selector import Backend
from stretto.model.targets import Callee
from stretto.model.timings import Expert
from stretto.search.rewritten import Rewritten
from stretto.trials.observed import key_of

_KERNELS = tuple(each for each in rules.NEED_SIMD if each not in (rules.UNTIMED, *rules.VARYING))
_BY_BACKEND = {Backend.SIMD: (*_KERNELS, "use_trueno"), Backend.GPU: ("use_gpu", "use_trueno", rules.REGION)}


def with_usage(report: Report, rewritten: Rewritten | None) -> Report:
    edits_in = _edits_by_target(report)
    found = [(each, _usage(each, edits_in(each), rewritten)) for each in report.targets]
    targets = [replace(each, applied=is_applied, usage=why) for each, (is_applied, why) in found]
    if rewritten is not None:
        # The first of a function's is its most important.
        loops = {Callee(each.file, each.function): each for each in reversed(targets) if each.form != "call"}
        targets = [_as_call(each, loops.get(each.callee) if each.callee else None) for each in targets]
    return replace(report, targets=targets)


def _as_call(target: RoutedTarget, loop: RoutedTarget | None) -> RoutedTarget:
    """No rule edits a call. It gets what the loop in its callee has got."""
    if target.form != "call" or target.applied:
        return target
    if loop is None:
        return replace(target, usage="it is a call, and only the loops of your own functions are rewritten")
    if loop.selected is not target.selected:
        return replace(target, usage=f"the loop in `{loop.function}`, which it calls, has another backend")
    return replace(target, applied=loop.applied, usage=f"it calls `{loop.function}`, where {loop.usage}")


def with_kernels_for(backend: Backend, report: Report) -> list[RoutedTarget]:
    edits_in, wanted = _edits_by_target(report), _BY_BACKEND[backend]
    return [
        own for own in report.targets if any(each.rule in wanted and each.status == "kept" for each in edits_in(own))
    ]


def _edits_by_target(report: Report) -> Callable[[RoutedTarget], list[Edit]]:
    starts, edits = defaultdict(list), defaultdict(list)
    for target in report.targets:
        starts[target.file, target.function].append(target.line)
    for edit in report.rewrite.edits if report.rewrite else ():
        edits[edit.file, edit.function].append(edit)

    def edits_in(target: RoutedTarget) -> list[Edit]:
        """From its first line up to the next target's in the same function."""
        end = min((line for line in starts[target.file, target.function] if line > target.line), default=math.inf)
        return [
            each for each in edits[target.file, target.function.rpartition("::")[2]] if target.line <= each.line < end
        ]

    return edits_in


def _usage(target: RoutedTarget, own_edits: list[Edit], rewritten: Rewritten | None) -> tuple[bool, str]:
    is_in_region = rewritten is not None and rewritten.region_around(key_of(target)) is not None
    if target.selected is Backend.GPU and is_in_region:
        return True, "it is part of a loop that stays on the GPU"
    if (
        target.expert is Expert.THREADS
        and is_in_region
        and not any(each.rule in _KERNELS for each in own_edits if each.status == "kept")
    ):
        return True, "it is part of a loop that takes all cores, or the GPU, once a run is large enough"
    further = ". A large run takes it to the GPU, with the loop around it" * is_in_region
    if target.selected is Backend.SCALAR:
        return True, f"that needs no edit{further}"
    if rewritten is None:
        return False, NOT_REWRITTEN
    edits = [each for each in own_edits if each.rule in _BY_BACKEND[target.selected]]
    if kept := next((each for each in edits if each.status == "kept"), None):
        return True, f"`{kept.rule}` has edited line {kept.line}{further}"
    if edits:  # a relaxed rule fits few loops, so its refusal says least
        first = min(edits, key=lambda each: each.rule in rules.RELAXED)
        return False, f"`{first.rule}` was declined, since {first.reason}{further}"
    is_searched = rewritten.is_conclusive and rewritten.record.outcome != "already_searched"
    return False, ("no rule for that backend fits the loop" if is_searched else rewritten.record.reason) + further
