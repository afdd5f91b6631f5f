"""Evidence beyond the workloads: tries each changed function, in both versions, on many arguments."""

import sys
from collections.abc import Callable
from pathlib import Path

from stretto.base.files import Contents
from stretto.base.timing_lock import turn_to_build
from stretto.cargo.build import BuildError
from stretto.model.beyond import Beyond, ChangedFunction
from stretto.model.tolerance import Tolerance
from stretto.side_by_side.building import Builder
from stretto.side_by_side.findings import Findings
from stretto.side_by_side.inquiry import Effort, Inquiry
from stretto.side_by_side.pair import UnconfinedError, pairs_of
from stretto.side_by_side.plan import Plan, plan_for
from stretto.side_by_side.program import read_programs
from stretto.side_by_side.reach import Reach
from stretto.side_by_side.recording import record_workloads
from stretto.side_by_side.signatures import UNCALLABLE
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
    plan.obstacles |= dict.fromkeys(plan.numbers.keys() - (old.signatures.keys() & new.signatures.keys()), UNCALLABLE)
    testbed.sandbox.edit(versions[1])
    with turn_to_build():
        log = record_workloads(testbed, new.build, effort.recording_seconds)
        (scratch := testbed.new_output() / "log").touch()
        inquiry = Inquiry(plan, pairs_of(testbed, plan, old, new, log), effort, tolerance, scratch)
        bearing = {item: inquiry.into(item) for item in plan.changed}
    trials = inquiry.trials.values()
    marks = {mark for each in trials for mark in each.hunt.marks}
    reach = Reach(plan, new.stretches, log.marks, marks, {each.function.key for each in trials if each.hunt.compared})
    findings = Findings({plan.numbers[key]: each for key, each in new.signatures.items()}, name_of)
    functions = [findings.of(item, own, inquiry.obstacle_of(item)) for item, own in bearing.items()]
    differences = [findings.difference(each) for each in trials if each.counts]
    return Beyond(functions, differences, reach.lines(name_of), reach.unreached())


def _untried(plan: Plan, name_of: Callable[[Path], str], obstacle: str) -> Beyond:
    items = plan.changed
    functions = [
        ChangedFunction(name_of(each.key.path), each.line, each.title, "not_tried", obstacle) for each in items
    ]
    return Beyond(functions, unreached=[each.title for each in items], obstacle=obstacle)
