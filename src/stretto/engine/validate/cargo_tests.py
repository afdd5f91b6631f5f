"""Runs `cargo test`, and tells a failure that Phase 3 caused from one that was there before."""

import re
from collections import Counter
from dataclasses import dataclass

from stretto.engine.files import Contents
from stretto.engine.units import counted, duration
from stretto.engine.validate.records import Check, Status
from stretto.engine.workloads.rig import Rig

# A documentation test is named by its line, which an edit may move.
_FAILED = re.compile(r"^test (.*?)(?: \(line \d+\))?(?: - should panic)? \.\.\. FAILED$", re.MULTILINE)
_PASSED = re.compile(r"^test result: \w+\. (\d+) passed", re.MULTILINE)
_SHOWN_TESTS = 5


@dataclass(frozen=True)
class _Outcome:
    passed: int
    failed: Counter[str]
    """By name, which tests in different crates may share."""
    error: str | None
    """Why it did not run to its end."""


def check_tests(rig: Rig, original: Contents, timeout_seconds: float) -> Check:
    status, detail = _verdict(rig, original, timeout_seconds)
    return Check("tests", "cargo test", status, detail)


def _verdict(rig: Rig, original: Contents, timeout_seconds: float) -> tuple[Status, str]:
    after = _run(rig, {}, timeout_seconds)
    if not after.failed and after.error is None:
        return (
            ("passed", f"{counted(after.passed, 'test')} passed") if after.passed else ("not_run", "there are no tests")
        )
    before = _run(rig, original, timeout_seconds) if original else after
    if before.error is not None and after.error is not None:
        return "not_run", f"the original's tests do not run either: {before.error}"
    if after.error is not None:
        return "failed", f"the tests ran before, and now do not: {after.error}"
    if broken := after.failed - before.failed:
        return "failed", f"{counted(broken.total(), 'test')} failed that did not before: {_listed(broken)}"
    failing = counted(after.failed.total(), "test")
    return "not_run", f"the original fails {failing} too, so they show nothing: {_listed(after.failed)}"


def _run(rig: Rig, contents: Contents, timeout_seconds: float) -> _Outcome:
    rig.sandbox.edit(contents)
    rig.sandbox.accept_changes()
    done = rig.cargo.test(["--workspace"], timeout_seconds)
    rig.sandbox.undo(rig.sandbox.changes())
    stdout, stderr = (rig.sandbox.as_at_home(output).decode(errors="replace") for output in (done.stdout, done.stderr))
    failed = Counter(_FAILED.findall(stdout))
    error = None
    if done.stopped:
        error = f"they were stopped after {duration(done.seconds)}"
    elif done.status != 0 and (not failed or "(signal: " in stderr):
        error = next((line for line in stderr.splitlines() if line.startswith("error")), "Cargo failed")
    return _Outcome(sum(map(int, _PASSED.findall(stdout))), failed, error)


def _listed(names: Counter[str]) -> str:
    return ", ".join(sorted(names)[:_SHOWN_TESTS]) + (", ..." if len(names) > _SHOWN_TESTS else "")
