"""Runs `cargo test`, and tells a failure that a change caused from one that was there before."""

import re
from collections import Counter
from dataclasses import dataclass

from stretto.base.files import Contents
from stretto.base.units import counted, duration, listed
from stretto.model.validation import Check, Status
from stretto.trials.testbed import Testbed

# A documentation test is named by its line, which an edit may move.
_FAILED = re.compile(r"^test (.*?)(?: \(line \d+\))?(?: - should panic)? \.\.\. FAILED$", re.MULTILINE)
_PASSED = re.compile(r"^test result: \w+\. (\d+) passed", re.MULTILINE)


@dataclass(frozen=True)
class _Outcome:
    passed: int
    failed: Counter[str]
    """By name, which tests in different crates may share."""
    error: str | None
    """Why it did not run to its end."""


def check_tests(testbed: Testbed, original: Contents, changed: Contents) -> Check:
    status, detail = _verdict(testbed, original, changed)
    return Check("tests", "cargo test", status, detail)


def _verdict(testbed: Testbed, original: Contents, changed: Contents) -> tuple[Status, str]:
    after = _run(testbed, changed)
    if not after.failed and after.error is None:
        return (
            ("passed", f"{counted(after.passed, 'test')} passed") if after.passed else ("not_run", "there are no tests")
        )
    before = _run(testbed, original) if original != changed else after
    if before.error is not None and after.error is not None:
        return "not_run", f"the original's tests do not run either: {before.error}"
    if after.error is not None:
        return "failed", f"the tests ran before, and now do not: {after.error}"
    if broken := after.failed - before.failed:
        return "failed", f"{counted(broken.total(), 'test')} failed that did not before: {listed(sorted(broken))}"
    failing = counted(after.failed.total(), "test")
    return "not_run", f"the original fails {failing} too, so they show nothing: {listed(sorted(after.failed))}"


def _run(testbed: Testbed, contents: Contents) -> _Outcome:
    testbed.sandbox.edit(contents)
    testbed.sandbox.accept_changes()
    done = testbed.cargo.test(["--workspace"], testbed.project.config.stretto.validation.test_timeout_seconds)
    testbed.sandbox.undo(testbed.sandbox.changes())
    stdout, stderr = (
        testbed.sandbox.as_at_home(output).decode(errors="replace") for output in (done.stdout, done.stderr)
    )
    failed = Counter(_FAILED.findall(stdout))
    error = None
    if done.stopped:
        cause = ", as they took over half of the machine's memory" if done.stopped == "too_much_memory" else ""
        error = f"they were stopped after {duration(done.seconds)}{cause}"
    elif done.status != 0 and (not failed or "(signal: " in stderr):
        error = next((line for line in stderr.splitlines() if line.startswith("error")), "Cargo failed")
    return _Outcome(sum(map(int, _PASSED.findall(stdout))), failed, error)
