"""Evidence beyond the workloads: tries each changed function, in both versions, on many arguments."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from stretto.base.files import Contents
from stretto.base.timing_lock import turn_to_build
from stretto.base.units import counted, listed
from stretto.cargo.build import BuildError
from stretto.model.beyond import Beyond, ChangedFunction, Difference
from stretto.model.tolerance import Tolerance
from stretto.side_by_side.building import Builder, Instrumented
from stretto.side_by_side.inquiry import Effort, Inquiry, Trial
from stretto.side_by_side.items import Item
from stretto.side_by_side.pair import UnconfinedError, pairs_of
from stretto.side_by_side.pasting import Paster
from stretto.side_by_side.plan import Plan, plan_for
from stretto.side_by_side.program import read_programs
from stretto.side_by_side.reach import Reach
from stretto.side_by_side.recording import record_workloads
from stretto.trials.testbed import Testbed

THOROUGH = Effort(rounds=12, calls=400, seconds=8, total_seconds=180, opt_level=1, recording_seconds=300)
QUICK = Effort(rounds=2, calls=100, seconds=0.5, total_seconds=5, opt_level=0, recording_seconds=0.3)
"""For edits that a rule has shown to be sound, and that the workloads are known to run."""


def compare_functions(
    testbed: Testbed, old: Contents, new: Contents, effort: Effort = THOROUGH, tolerance: Tolerance | None = None
) -> Beyond:
    """Each version is given by the files in which it differs from the project. The testbed must have its workloads."""
    plan = plan_for(*read_programs(testbed, old, new))
    name_of = testbed.project.relative
    if not plan.changes.functions:
        return Beyond(unreached=[item.title for item in plan.changes.unseen])
    if sys.platform != "linux":
        return _untried(plan, name_of, "that needs Linux")
    try:
        return _compared(testbed, plan, (old, new), effort, tolerance)
    except BuildError as error:
        return _untried(plan, name_of, f"the program does not build with the code that calls them ({error.headline})")
    except UnconfinedError:
        return _untried(plan, name_of, "this system does not let a process shut itself in with seccomp")
    finally:
        testbed.sandbox.edit(new)


def _compared(
    testbed: Testbed, plan: Plan, versions: tuple[Contents, Contents], effort: Effort, tolerance: Tolerance | None
) -> Beyond:
    builder, name_of = Builder(testbed, plan, effort.opt_level), testbed.project.relative
    new = builder.built(plan.new, versions[1])
    old = builder.built(plan.old, versions[0]) if plan.numbers else new
    testbed.sandbox.edit(versions[1])
    with turn_to_build():
        log = record_workloads(testbed, new.build, effort.recording_seconds)
        (scratch := testbed.new_output() / "log").touch()
        inquiry = Inquiry(plan, pairs_of(testbed, plan, old, new, log), effort, tolerance, scratch)
        bearing = {key: inquiry.into(plan.new.items[key]) for key in plan.changes.functions}
    trials = inquiry.trials.values()
    marks, called = (
        {mark for each in trials for mark in each.hunt.marks},
        {each.function.key for each in trials if each.hunt.compared},
    )
    reach = Reach(plan, new.stretches, log.marks, marks, called)
    shown = {each.function.key: _pasted(each, plan, new, name_of) for each in trials if each.found}
    functions = []
    for key, own in bearing.items():
        item = plan.new.items[key]
        found = _summary(
            item,
            name_of(key.path),
            own,
            inquiry.obstacle_of(item),
            [shown[each.function.key] for each in own if each.found],
        )
        functions.append(replace(found, is_reached=reach.has_reached(key)))
    differences = [shown[each.function.key] for each in trials if each.counts]
    return Beyond(functions, differences, reach.lines(name_of), reach.unreached())


def _summary(
    item: Item, file: str, trials: list[Trial], obstacle: str | None, shown: list[Difference]
) -> ChangedFunction:
    useful = [each for each in trials if each.hunt.returned]
    inputs, recorded = sum(each.hunt.compared for each in trials), sum(each.recorded for each in trials)
    blank = ChangedFunction(file, item.line, item.title, "same", "", inputs, recorded)
    if counting := [
        difference
        for trial, difference in zip((each for each in trials if each.found), shown, strict=True)
        if trial.counts
    ]:
        return replace(blank, status="differs", detail=counting[0].summary)
    if shown:
        return replace(
            blank, status="same_for_callers", detail=f"{shown[0].summary}, but no caller was seen to be affected"
        )
    if not useful:
        cause = obstacle or ("never returned, on any input" if trials else "was not reached in the time that there is")
        return replace(blank, status="not_tried", detail=f"it {cause}")
    return replace(blank, detail="; ".join(_remarks(item, useful, obstacle, f"the same on {counted(inputs, 'input')}")))


def _remarks(item: Item, trials: list[Trial], obstacle: str | None, sameness: str) -> Iterator[str]:
    own = next((each for each in trials if each.function is item), None)
    through = listed([f"`{each.function.title}`" for each in trials])
    yield sameness if own else f"{sameness} of {through}, as it {obstacle or 'never returned'}"
    if own and own.hunt.is_blind:
        yield "its result is of a type that cannot be compared"
    if own and own.hidden:
        yield "it leaves other values in private fields, which no method was seen to show"
    yield from (
        f"the callers of `{each.function.title}` seem to ensure that {each.assumes}" for each in trials if each.assumes
    )


def _pasted(trial: Trial, plan: Plan, new: Instrumented, name_of: Callable[[Path], str]) -> Difference:
    assert trial.found is not None
    found, function, shapes = trial.found, trial.function, trial.hunt.materials.shapes
    signatures = {plan.numbers[key]: each for key, each in new.signatures.items()}
    visible = {each.name for each in function.file.items} | {name for name, _, _ in function.file.imports}
    paths = (name.partition("<")[0].split("::") for name in shapes.variants if not name.startswith("core::"))
    homes = {path[-1]: "::".join(["crate", *path[1:]]) for path in paths if path[-1] not in visible}
    mismatch = (
        trial.hunt.likeness.mismatch(found.call, found.old, found.new)
        if found.old.status == found.new.status == "returned"
        else None
    )
    return Paster(function, shapes, signatures, homes).difference(name_of(function.key.path), found, mismatch)


def _untried(plan: Plan, name_of: Callable[[Path], str], obstacle: str) -> Beyond:
    items = [plan.new.items[key] for key in plan.changes.functions]
    functions = [
        ChangedFunction(name_of(each.key.path), each.line, each.title, "not_tried", obstacle) for each in items
    ]
    return Beyond(functions, unreached=[each.title for each in items], obstacle=obstacle)
