"""A private copy of the project, in which builds and workloads can do as they like.

The copy lies at the project's own absolute path under a scratch folder, and each folder above it is filled with
links to the real one's other entries. So `path = "../library"`, a parent's `.cargo/config.toml` and
`rust-toolchain.toml` mean there what they mean at home.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stretto.engine import cancellation
from stretto.engine.errors import StrettoError, located
from stretto.engine.files import Contents, content_of, is_script

# Large, and of no use to copy, but a build script or a Python program may read them.
_LINKED = (".git", "node_modules")
_Stamps = dict[Path, tuple[int, int] | None]


class Sandbox:
    def __init__(self, scratch: Path, folders: list[Path]) -> None:
        self._scratch, self._base = scratch, scratch / "copy"
        self._roots = [root for root in set(folders) if not any(other in root.parents for other in folders)]
        self._edited: dict[Path, bytes | None] = {}
        try:
            for root in self._roots:
                self._copy(root)
            for folder in {parent for root in self._roots for parent in root.parents}:
                self._link_entries(folder)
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
        return self._base / real.relative_to(real.anchor)

    def outside(self, copied: Path) -> Path:
        return Path("/", copied.relative_to(self._base))

    def as_at_home(self, output: bytes) -> bytes:
        """With the copy's paths written as the real ones."""
        return output.replace(os.fsencode(self._base), b"")

    def edit(self, contents: Contents) -> None:
        """Give these files this content, and every other its own again. Cargo sees only what did change."""
        wanted = {real.resolve(): content for real, content in contents.items()}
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
            if not is_root and (real.name in _LINKED or os.path.lexists(real / "pyvenv.cfg")):
                copied.symlink_to(real)
            elif is_root or not self._is_left_out(real):
                copied.mkdir(parents=True, exist_ok=True)
                for entry in real.iterdir():
                    self._copy(entry)

    def _is_left_out(self, folder: Path) -> bool:
        is_cache = os.path.lexists(folder / "CACHEDIR.TAG")  # Cargo's mark on a target folder of any name
        return (
            is_cache
            or folder.name == ".stretto"
            or folder == self._scratch.parent
            or not os.access(folder, os.R_OK | os.X_OK)
        )

    def _link_entries(self, folder: Path) -> None:
        with suppress(PermissionError):
            for entry in folder.iterdir():
                if not os.path.lexists(self.inside(entry)):
                    self.inside(entry).symlink_to(entry)

    def _take_stamps(self) -> _Stamps:
        return {path: stamp for root in self._roots for path, stamp in _walk(self.inside(root))}


def _replace(copied: Path, content: bytes | None) -> None:
    copied.unlink(missing_ok=True)
    if content is not None:
        copied.parent.mkdir(exist_ok=True)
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
