"""A private mirror of the project, in which builds and workloads can do as they like."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from stretto.engine import cancellation
from stretto.engine.errors import StrettoError, located
from stretto.engine.files import Contents, content_of, is_script
from stretto.engine.project import mirror

_Stamps = dict[Path, tuple[int, int] | None]


class Sandbox:
    def __init__(self, scratch: Path, folders: list[Path]) -> None:
        self._scratch, self._base = scratch, scratch / "copy"
        self._roots = mirror.outermost(folders)
        self._edited: dict[Path, bytes | None] = {}
        self.amendments: dict[Path, Callable[[bytes], bytes]] = {}
        """What is done to these files, whatever else `edit` is told to put into them."""
        try:
            for root in self._roots:
                self.inside(root).mkdir(parents=True)  # the folder for a transpiler's output may not be there yet
                self._copy(root)
            mirror.link_surroundings(self._base, self._roots)
        except OSError as error:
            place = Path(error.filename or scratch)
            raise StrettoError(
                located(
                    place,
                    None,
                    f"cannot be copied to work on: {error.strerror}",
                    "Check the permissions and the free space.",
                )
            ) from error
        self._stamps = self._take_stamps()

    def holds(self, real: Path) -> bool:
        return any(real.resolve().is_relative_to(root) for root in self._roots)

    def inside(self, real: Path) -> Path:
        return mirror.inside(self._base, real)

    def outside(self, copied: Path) -> Path:
        return Path("/", copied.relative_to(self._base))

    def as_at_home(self, output: bytes) -> bytes:
        """With the copy's paths written as the real ones."""
        return output.replace(os.fsencode(self._base), b"")

    def edit(self, contents: Contents) -> None:
        """Give these files this content, and every other its own again. Cargo sees only what did change."""
        wanted = {real.resolve(): content for real, content in contents.items()}
        for real, amend in self.amendments.items():
            wanted[real.resolve()] = amend(wanted.get(real.resolve()) or real.read_bytes())
        for real in self._edited.keys() | wanted.keys():
            assert self.holds(real), "a write would go through a link to the user's file"
            content = wanted[real] if real in wanted else content_of(real)
            if content_of(self.inside(real)) != content:
                _replace(self.inside(real), content)
        self._edited = wanted

    def accept_changes(self) -> None:
        """What a build has written, such as a lock file, is there to stay."""
        self._stamps = self._take_stamps()

    def changes(self) -> list[Path]:
        """What has been made, changed or removed since."""
        now = self._take_stamps()
        return sorted(
            path for path in now.keys() | self._stamps.keys() if now.get(path, 0) != self._stamps.get(path, 0)
        )

    def undo(self, changes: list[Path]) -> None:
        """So that each run starts from the same files."""
        for copied in changes:
            real = self.outside(copied)
            if copied.is_dir() and not copied.is_symlink():
                shutil.rmtree(copied)
            elif os.path.lexists(copied):
                copied.unlink()
            if copied in self._stamps and real in self._edited:
                _replace(copied, self._edited[real])
            elif copied in self._stamps and os.path.lexists(real):
                self._copy(real)
        if changes:
            self.accept_changes()

    def _copy(self, real: Path) -> None:
        cancellation.check()
        copied = self.inside(real)
        if real.is_symlink():
            target = Path(os.path.realpath(real))
            copied.symlink_to(self.inside(target) if any(map(target.is_relative_to, self._roots)) else target)
        elif real.is_file():
            with suppress(PermissionError):  # then neither the build nor a workload can read it
                shutil.copy2(real, copied)
                copied.chmod(copied.stat().st_mode | 0o200)
        elif real.is_dir():
            is_root = real in self._roots
            if not is_root and mirror.is_linked(real):
                copied.symlink_to(real)
            elif is_root or not self._is_left_out(real):
                copied.mkdir(parents=True, exist_ok=True)
                for entry in real.iterdir():
                    self._copy(entry)

    def _is_left_out(self, folder: Path) -> bool:
        return mirror.is_left_out(folder) or folder.name == ".stretto" or folder == self._scratch.parent

    def _take_stamps(self) -> _Stamps:
        return {path: stamp for root in self._roots for path, stamp in _walk(self.inside(root))}


def _replace(copied: Path, content: bytes | None) -> None:
    copied.unlink(missing_ok=True)
    if content is not None:
        copied.parent.mkdir(parents=True, exist_ok=True)
        copied.write_bytes(content)
        copied.chmod(0o755 if is_script(content) else 0o644)


def _walk(folder: Path) -> Iterator[tuple[Path, tuple[int, int] | None]]:
    for entry in os.scandir(folder):
        if entry.is_dir(follow_symlinks=False):
            yield Path(entry), None
            yield from _walk(Path(entry))
        else:
            status = entry.stat(follow_symlinks=False)
            yield Path(entry), (status.st_mtime_ns, status.st_size)
