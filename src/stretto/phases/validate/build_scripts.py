"""Compares what the two versions' build scripts write outside their own folder for output."""

import os
from pathlib import Path

from stretto.base.files import Contents, content_of
from stretto.model.validation import Check
from stretto.trials.testbed import Testbed

_Written = dict[Path, bytes | None]


def check_build_scripts(testbed: Testbed, original: Contents, changed: Contents, written: list[Path]) -> Check:
    """Each build starts from the user's files. What varies between two builds of the original says nothing."""
    first, second, optimized = (_written_by(testbed, each, written) for each in (original, original, changed))
    steady = [path for path in sorted(first.keys() | optimized.keys()) if first.get(path) == second.get(path)]
    if differing := [path for path in steady if first.get(path) != optimized.get(path)]:
        name = os.path.relpath(testbed.sandbox.outside(differing[0]), testbed.project.folder)
        return Check("behaviour", "the build scripts", "failed", f"they write something else to {name}")
    return Check("behaviour", "the build scripts", "passed", "they write the same files")


def _written_by(testbed: Testbed, contents: Contents, earlier: list[Path]) -> _Written:
    testbed.sandbox.put_back(earlier)
    testbed.cargo.clean(testbed.packages)
    earlier += testbed.build(contents).written
    return {path: testbed.sandbox.as_at_home(content) for path in earlier if (content := content_of(path)) is not None}
