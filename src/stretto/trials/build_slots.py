"""Further copies of the project, so that versions with different sources can be built at the same time."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from stretto.base.files import Contents, content_of
from stretto.trials.sandbox import Sandbox
from stretto.trials.testbed import Testbed

# Copying more would cost what building side by side saves.
_MOST_BYTES = 2**30


class BuildSlots:
    """The first is the testbed's own copy."""

    def __init__(self, testbed: Testbed, wanted: int, sources: Mapping[str, str]) -> None:
        """`sources` has the hash of each file that a build reads."""
        self._testbed, self._sources = testbed, sources
        self._slots = [(testbed.sandbox, testbed.cargo.target_folder)]
        built_bytes = sum(path.lstat().st_size for path in testbed.cargo.target_folder.rglob("*"))
        for number in range(1, wanted if testbed.sandbox.size_bytes + built_bytes <= _MOST_BYTES else 0):
            self._add(testbed.scratch / f"slot{number}")
        self.count = len(self._slots)

    def prepared(self, number: int, contents: Contents) -> tuple[Path, Path]:
        """The folder to run Cargo in, which now has these contents, and its target folder."""
        sandbox, target = self._slots[number]
        sandbox.edit(contents)
        return sandbox.inside(self._testbed.folder), target

    def _add(self, folder: Path) -> None:
        testbed, lock = self._testbed, self._testbed.workspace_folder / "Cargo.lock"
        sandbox = Sandbox(folder, testbed.project)
        sandbox.copy_data(lambda real: testbed.project.relative(real) in testbed.sandbox.data)
        if (resolved := content_of(testbed.sandbox.inside(lock))) is not None:
            sandbox.inside(lock).write_bytes(resolved)
            sandbox.accept_changes()
        if testbed.digests_in(sandbox, self._sources.__contains__) != self._sources:
            return  # the project has been edited since the first copy was made
        # The dependencies are then built already. Cargo goes by the sources' times, so those must be later.
        shutil.copytree(testbed.cargo.target_folder, folder / "target", symlinks=True)
        sandbox.renew_sources()
        self._slots.append((sandbox, folder / "target"))
