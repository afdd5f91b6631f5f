"""A run counts only if it ends as its workload expects, and leaves something to compare."""

import re

from stretto.base.units import duration
from stretto.model.workloads import Unfitness
from stretto.trials.behaviour import Behaviour, described_status
from stretto.trials.runner import CANNOT_START, Run
from stretto.trials.testbed import Build, Testbed
from stretto.trials.workloads import Workload

Flaw = tuple[Unfitness, str]
"""With the cause and the mend, in words."""
# Masks leave dots, and the separators between them say nothing.
_SUBSTANCE = re.compile(rb"[^\s.,;:]")
_NOT_LOADED = re.compile(rb"error while loading shared libraries|Library not loaded|" + CANNOT_START.encode())
_TESTS_RUN = re.compile(rb"^test result: \w+\. (\d+) passed; (\d+) failed; \d+ ignored; (\d+) measured", re.MULTILINE)
_USAGE = re.compile(rb"(?:.*\n){0,5} *usage *:\s*[^\s\d]", re.IGNORECASE)
_LONGEST_USAGE = 4096
_WITNESS = 'echo started >>"$0"; "$@"; status=$?; echo $status >>"$0"; exit $status'
_LIMITS = {
    "timed_out": "timeout_seconds",
    "too_much_output": "max_output_mib",
    "too_much_memory": "max_memory_mib",
    "too_much_written": "max_written_mib",
}
_QUOTED_LINES, _QUOTED_CHARACTERS = 2, 200


def flaw_of(testbed: Testbed, build: Build, workload: Workload, run: Run) -> Flaw | None:
    if run.stopped:
        return run.stopped, f"{why_stopped(workload, run)}. Make it smaller, or raise its `{_LIMITS[run.stopped]}`"
    behaviour, status = run.behaviour, run.behaviour.status
    if status in (126, 127, -6) and _NOT_LOADED.search(behaviour.stderr):
        if (toolchain := testbed.toolchain).is_foreign:
            mend = f"To check it as a program for this machine, set CARGO_BUILD_TARGET={toolchain.host}"
            return (
                "wrong_status",
                f"Cargo builds it for {toolchain.target} (`build.target`), so it cannot start. {mend}",
            )
        return "wrong_status", f"it cannot start{saying(behaviour)}. Check that `cargo run --release` starts it"
    if workload.config.shell is not None and status in (0, workload.config.status):
        if (inner := _status_under_shell(testbed, build, workload)) is None:
            return "nothing_compared", 'its `shell` never starts the program. Call it as "$STRETTO_BINARY"'
        status = status or inner
    if status != workload.config.status:
        return "wrong_status", _wrong_status(workload, behaviour, status)
    return _emptiness(workload, run)


def counts(workload: Workload, run: Run) -> bool:
    """The same test for a program that has no build yet, so a `shell` is taken at its word."""
    return not run.stopped and run.behaviour.status == workload.config.status and not _emptiness(workload, run)


def has_substance(*outputs: bytes | None) -> bool:
    """None is a file that was removed."""
    return any(each is None or _SUBSTANCE.search(each) for each in outputs)


def why_stopped(workload: Workload, run: Run) -> str:
    config = workload.config
    match run.stopped:
        case "too_much_output":
            return f"it printed more than {config.max_output_mib:,} MiB"
        case "too_much_memory":
            return f"it took more than {config.memory_limit_mib:,} MiB of memory"
        case "too_much_written":
            return f"it wrote more than {config.max_written_mib:,} MiB"
    return f"it was stopped after {duration(run.seconds)}"


def saying(behaviour: Behaviour) -> str:
    """Its last words, as a clause."""
    lines = [line.strip() for line in behaviour.stderr[-(2**16) :].decode(errors="replace").splitlines()]
    said = " ".join([line for line in lines if line and not line.startswith("note: ")][-_QUOTED_LINES:])
    return f", saying {said[:_QUOTED_CHARACTERS]!r}" if said else ""


def _wrong_status(workload: Workload, behaviour: Behaviour, status: int) -> str:
    ending = f"it {described_status(status)}{saying(behaviour)}"
    if workload.config.status:
        return f"{ending}, though its `status` is {workload.config.status}. Correct that, or its arguments"
    mend = "Mend the tests that fail" if workload.kind == "tests" else "Give it the input that it needs with --workload"
    return f"{ending}. {mend} or, if it is meant to fail, `status = {status}` under [[stretto.workloads]]"


def _emptiness(workload: Workload, run: Run) -> Flaw | None:
    config, behaviour = workload.config, run.behaviour
    outputs = [behaviour.stdout, behaviour.stderr, *behaviour.files.values()]
    if run.unwritten:
        return "nothing_compared", f"it writes no file that matches `{run.unwritten[0]}`. Correct its `outputs`"
    if config.ignore and any(outputs) and not has_substance(*outputs):
        return "nothing_compared", "its `ignore` masks all of its output. Narrow that to what varies"
    if "status" not in config.model_fields_set and _is_only_usage(behaviour):
        mend = "Give it the input that it needs with --workload or, if that is meant, `status = 0`"
        return "nothing_compared", f"it only prints how it is used. {mend} under [[stretto.workloads]]"
    tallies = _TESTS_RUN.findall(behaviour.stdout)
    is_harness = workload.kind == "tests" or (workload.kind == "bench" and tallies)
    if is_harness and not any(int(count) for line in tallies for count in line):
        mend = "Run those that are ignored with --workload=--include-ignored, or give a workload an `example`"
        return "nothing_to_run", f"there is no test to run. {mend}"
    # A status that was declared is an answer in itself, as `grep -q` gives one.
    if not has_substance(*outputs) and not config.status:
        return "nothing_compared", "it prints nothing and writes no file. Give it input for which it does"
    return None


def _is_only_usage(behaviour: Behaviour) -> bool:
    """Many a script prints that and returns, which leaves the status at 0."""
    printed = behaviour.stdout + behaviour.stderr
    return not behaviour.files and len(printed) < _LONGEST_USAGE and _USAGE.match(printed) is not None


def _status_under_shell(testbed: Testbed, build: Build, workload: Workload) -> int | None:
    """A pipe hides the program's own. Of several calls, the one that ended best. None if there was no call."""
    (log := testbed.scratch / "calls").write_text("")
    program = ["/bin/sh", "-c", _WITNESS, str(log), str(build.executables[workload][0].path)]
    testbed.run_instead(build, workload, program)
    lines, wanted = log.read_text().split(), workload.config.status
    statuses = [int(line) for line in lines if line.isdigit()] or [0]
    return min(statuses, key=lambda each: (each != wanted, each)) if lines else None
