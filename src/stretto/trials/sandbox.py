"""A private copy of the project, in which builds and workloads can do as they like. No link leads out of it."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TypeVar

from stretto.base import cancellation
from stretto.base.errors import StrettoError, explained, located
from stretto.base.files import Contents, content_of, is_script
from stretto.base.folders import is_own_folder
from stretto.cargo.workspace import would_be_stray
from stretto.project import contents, data, mirror
from stretto.project.layout import Project
from stretto.trials.placeholders import Placeholders
from stretto.trials.surroundings import Surroundings

Result = TypeVar("Result")
_Stamps = dict[Path, tuple[int, int] | None]
# At home, `..` stops at the root. Here these levels take the steps that go beyond it.
_SPARE_LEVELS = ("_",) * 24
_MOST_OUTSIDE_MIB, _MOST_OUTSIDE_FILES = 1024, 20_000
# A program that stops at the first file that it misses would otherwise start once for each.
_MOST_RESTARTS = 4
_BULK_OF_GIT = ("lfs", "logs", "worktrees")


class Sandbox:
    def __init__(self, scratch: Path, project: Project, on_data: Callable[[set[str]], object] = len) -> None:
        """`on_data` hears the names of the data that is copied, as they come."""
        self._project, self._scratch, self._top = project, scratch, scratch / "copy"
        self._base, self._roots = self._top.joinpath(*_SPARE_LEVELS), contents.roots_of(project)
        own = project.config.stretto
        self._linked = {Path(os.path.normpath(project.folder / name)) for name in own.linked}
        folders = {project.folder, *(project.folder / workload.directory for workload in own.workloads)}
        self._surroundings = Surroundings(self._roots, folders)
        self._edited: dict[Path, bytes | None] = {}
        self._originals: dict[Path, bytes | None] = {}
        """Of the files that have been edited. The real ones may have changed since they were copied."""
        self._copies: dict[Path, Path] = {}
        """Where each thing from outside the roots has gone, by its real path."""
        self._bulky: list[Path] = []
        self._stamps: _Stamps = {}
        self._outside_bytes = self._outside_files = 0
        self._placeholders, self._on_data = Placeholders(scratch), on_data
        self.data: set[str] = set()
        """What has been copied of it, by path relative to the project."""
        self.brought: list[Path] = []
        """What the project names outside itself."""
        self.warnings: list[str] = []
        self.amendments: dict[Path, Callable[[bytes], bytes]] = {}
        """What is done to these files, whatever else `edit` is told to put into them."""
        with explained(None, "cannot be copied to work on"):
            for root in self._roots:
                self.inside(root).mkdir(parents=True)  # the folder for a transpiler's output may not be there yet
            for real in mirror.outermost(self._linked - self._surroundings.above - set(self._roots)):
                self.inside(real).parent.mkdir(parents=True, exist_ok=True)
                self.inside(real).symlink_to(real)
            for root in self._roots:
                self._copy(root)
            self._copy_enclosing_manifests()
        self.provide_for(())

    @property
    def variables(self) -> dict[str, str]:
        """Git must not find a repository that holds Stretto's cache, nor refresh the copy's index as it reads."""
        return {"GIT_CEILING_DIRECTORIES": str(self._top), "GIT_OPTIONAL_LOCKS": "0"}

    @property
    def size_bytes(self) -> int:
        return sum(stamp[1] for stamp in self._stamps.values() if stamp)

    def files(self) -> list[Path]:
        """By their real paths."""
        return list({*(self.outside(path) for path, stamp in self._stamps.items() if stamp), *self._originals})

    def original(self, real: Path) -> bytes | None:
        self.copy_data(lambda each: real.is_relative_to(each) or self._is_in_rest(real, each))
        return self._originals[real] if real in self._originals else content_of(self.inside(real))

    def holds(self, real: Path) -> bool:
        is_within = real.resolve().is_relative_to
        return any(map(is_within, self._roots)) and not any(map(is_within, self._linked))

    def inside(self, real: Path) -> Path:
        return mirror.inside(self._base, real)

    def outside(self, path: Path) -> Path:
        return Path("/", path.relative_to(self._base)) if path.is_relative_to(self._base) else path

    def as_at_home(self, output: bytes) -> bytes:
        """With the copy's paths written as the real ones."""
        return output.replace(os.fsencode(self._base), b"")

    def provide_for(self, words: Iterable[str]) -> None:
        """Copies what these words of a command name, and what the project's files name outside it."""
        self._surroundings.read_words(words)
        seen: set[Path] = set()
        with explained(None, "cannot be copied to work on"):
            self._copy_data(self._surroundings.names_data)
            while wanted := {*self._surroundings.take_named(), *filter(self._surroundings.names, self._bulky)} - seen:
                seen |= wanted
                for real in sorted(wanted):
                    if real not in self.brought and not any(map(real.is_relative_to, self._linked)):
                        self.brought.append(real)
                        self._bring(real)
        self.warnings += [
            f"{self._project.relative(real)} is only a pointer of git LFS, not the file. Run `git lfs pull`."
            for real in self._surroundings.take_named_pointers()
        ]
        self.accept_changes()

    def copy_data(self, is_wanted: Callable[[Path], bool]) -> None:
        """A large file or folder inside a folder that is copied must be wanted itself."""
        if any(map(is_wanted, self._placeholders)):
            with explained(None, "cannot be copied to work on"):
                self._copy_data(is_wanted)
            self.provide_for(())

    def with_data(self, work: Callable[[], Result]) -> Result:
        """For running the project's code. If it asks for data that is not there yet, it gets that and starts again."""
        for attempt in count():
            if not any(self._placeholders):
                break
            before = self._stamped()
            self._placeholders.watch()
            result = work()
            if not (asked := self._placeholders.asked_for()):
                return result
            self.undo(_differing(before, self._stamped()))
            self.copy_data(asked.__contains__ if attempt < _MOST_RESTARTS else lambda _: True)
            self.renew_sources()
        return work()

    def renew_sources(self) -> None:
        """So that Cargo builds them again, and runs their build scripts."""
        for path in map(self.inside, self.files()):
            if path.suffix == ".rs" and path.is_file() and not path.is_symlink():
                path.touch()
        self.accept_changes()

    def edit(self, contents: Contents) -> None:
        """Give these files this content, and every other its own again. Cargo sees only what did change."""
        wanted = {real.resolve(): content for real, content in contents.items()}
        for real, amend in self.amendments.items():
            wanted[real.resolve()] = amend(wanted.get(real.resolve()) or self.original(real.resolve()) or b"")
        for real in self._edited.keys() | wanted.keys():
            if not self.holds(real):
                raise StrettoError(located(real, None, "it has no copy to edit", "Take it out of `linked`."))
            self._originals[real] = self.original(real)
            content = wanted.get(real, self._originals[real])
            if content_of(self.inside(real)) != content:
                _replace(self.inside(real), content)
        self._edited = wanted
        self.accept_changes()

    def accept_changes(self) -> None:
        """What a build has written, such as a lock file, is there to stay."""
        self._stamps = self._stamped()

    def changes(self) -> list[Path]:
        """What has been made, changed or removed since."""
        return _differing(self._stamps, self._stamped())

    def undo(self, changes: list[Path]) -> None:
        """So that each run starts from the same files."""
        for copied in changes:
            real = self.outside(copied)
            if copied.is_dir() and not copied.is_symlink():
                shutil.rmtree(copied)
            elif os.path.lexists(copied):
                copied.unlink()
            if copied not in self._stamps:
                continue
            if real in self._edited:
                _replace(copied, self._edited[real])
            elif self._stamps[copied] is None:  # what it held is among the changes too
                copied.mkdir(parents=True)
            elif os.path.lexists(real):
                self._copy(real)
        if changes:
            self.accept_changes()

    def put_back(self, written: Iterable[Path]) -> None:
        """Files whose changes had been accepted."""
        for copied in (each for each in written if not each.is_dir()):
            _replace(copied, self._edited.get(self.outside(copied), content_of(self.outside(copied))))
        self.accept_changes()

    def _copy(self, real: Path) -> None:
        cancellation.check()
        if real in self._linked:
            if not os.path.lexists(self.inside(real)):
                self.inside(real).symlink_to(real)
        elif real in self._roots:
            self._copy_contents(real)
        elif real.is_dir() and self._is_left_out(real):
            return
        elif real.is_dir() and mirror.is_bulky(real) and real.name != ".git":
            self._bulky.append(real)
        elif real.is_symlink() and not mirror.stands_in(real):
            self._bring(real)
        elif (root := self._root_of(real)) and data.is_data(real, root) and self._can_wait(real):
            self._placeholders.put(real, self.inside(real.parent), [real.name])
        else:
            self._copy_contents(real)

    def _root_of(self, real: Path) -> Path | None:
        return next(filter(real.is_relative_to, self._roots), None)

    def _can_wait(self, real: Path) -> bool:
        """Of a piece of data. If not, it is about to be copied."""
        if (name := self._project.relative(real)) in self.data or any(map(real.is_relative_to, self._bulky)):
            return False
        if self._placeholders.can_tell and not contents.is_linked(self._project, real):
            return True
        self.data.add(name)
        return False

    def _is_in_rest(self, real: Path, piece: Path) -> bool:
        return piece == real.parent / data.REST and real.name in self._placeholders.names_of(piece)

    def _copy_data(self, is_wanted: Callable[[Path], bool]) -> None:
        while wanted := list(filter(is_wanted, self._placeholders)):
            self.data.update(map(self._project.relative, wanted))
            self._on_data(self.data)
            for real in wanted:
                names = sorted(self._placeholders.names_of(real))
                self._placeholders.take_away(real)
                for name in names:
                    self._copy(real.parent / name)
        for rest in (each for each in self._placeholders if each.name == data.REST):
            if names := sorted(self._surroundings.named_among(self._placeholders.names_of(rest))):
                self.data.update(self._project.relative(rest.parent / name) for name in names)
                self._placeholders.take_away(rest, names)
                for name in names:
                    self._copy(rest.parent / name)
        self._on_data(self.data)

    def _stamped(self) -> _Stamps:
        return dict(_walk(self._top, self._placeholders.names_by_folder()))

    def _copy_contents(self, real: Path) -> None:
        """A link is followed."""
        copied, is_of_git = self.inside(real), ".git" in real.parts[:-1] and (real.parent / "HEAD").exists()
        if real.is_file() and not os.path.lexists(copied):
            with suppress(PermissionError):  # then neither the build nor a workload can read it
                shutil.copy2(real, copied)
                copied.chmod(copied.stat().st_mode | 0o200)
                if ".git" not in real.parts[:-1]:
                    self._surroundings.read_file(real)
        elif real.is_dir() and is_of_git and real.name == "objects":
            _replace(copied / "info/alternates", os.fsencode(real.resolve()) + b"\n")  # git only reads from there
        elif real.is_dir() and not (is_of_git and real.name in _BULK_OF_GIT):
            copied.mkdir(parents=True, exist_ok=True)
            root, rest = self._root_of(real), real / data.REST
            if has_rest := root is not None and data.is_crowded(real, root) and self._can_wait(rest):
                self._placeholders.put(rest, copied, data.files_in(real))
            for entry in data.folders_in(real) if has_rest else sorted(real.iterdir()):
                self._copy(entry)

    def _bring(self, real: Path) -> None:
        """What lies outside the roots, or behind a link, is copied to where the project looks for it."""
        copied, target = self.inside(real), Path(os.path.realpath(real))
        is_mirrored = any(map(target.is_relative_to, self._roots)) or target in self._surroundings.above
        first = self.inside(target) if is_mirrored and target != real else self._copies.setdefault(target, copied)
        if any(each.is_symlink() for each in (copied, *copied.parents)) or self._is_left_out(real):
            return
        copied.parent.mkdir(parents=True, exist_ok=True)
        if first != copied:
            with suppress(FileExistsError):
                copied.symlink_to(first)
        elif target.is_char_device():
            copied.symlink_to(target)
        elif real.name == ".git" or self._has_room_for(real):
            self._copy_contents(real)
        else:
            self.warnings.append(
                f"{self._project.relative(real)} is not in the copy, which takes {_MOST_OUTSIDE_MIB:,} MiB and "
                f"{_MOST_OUTSIDE_FILES:,} files from outside the project. If the program only reads it, list it as "
                "`linked` under [stretto]."
            )

    def _has_room_for(self, real: Path) -> bool:
        if self.inside(real) in self._stamps:  # it is being put back
            return True
        size, files = self._outside_bytes, self._outside_files
        for path in [real] if not real.is_dir() else (path for path, _ in contents.entries([real])):
            size, files = size + (path.stat().st_size if path.is_file() else 0), files + 1
            if size > _MOST_OUTSIDE_MIB * 2**20 or files > _MOST_OUTSIDE_FILES:
                return False
        self._outside_bytes, self._outside_files = size, files
        return True

    def _copy_enclosing_manifests(self) -> None:
        """Only for a crate that Cargo refuses at home because of them. It would miss their sources here."""
        with suppress(StrettoError):
            for folder in self._surroundings.above if would_be_stray(self._project.rust_folder) else ():
                if (manifest := folder / "Cargo.toml").is_file():
                    shutil.copy2(manifest, self.inside(manifest))

    def _is_left_out(self, path: Path) -> bool:
        is_ours = path.name == ".stretto" or is_own_folder(path) or path == self._scratch.parent
        return is_ours or (path.is_dir() and mirror.is_left_out(path))


def _replace(copied: Path, content: bytes | None) -> None:
    copied.unlink(missing_ok=True)
    if content is not None:
        copied.parent.mkdir(parents=True, exist_ok=True)
        copied.write_bytes(content)
        copied.chmod(0o755 if is_script(content) else 0o644)


def _differing(before: _Stamps, now: _Stamps) -> list[Path]:
    return sorted(path for path in now.keys() | before.keys() if now.get(path, 0) != before.get(path, 0))


def _walk(top: Path, placeholders: dict[Path, list[set[str]]]) -> Iterator[tuple[Path, tuple[int, int] | None]]:
    pending = [top]
    while pending:
        passed_over = set[str]().union(*placeholders.get(folder := pending.pop(), ()))
        for entry in os.scandir(folder):
            if entry.name in passed_over and entry.is_symlink():
                continue
            if entry.is_dir(follow_symlinks=False):
                pending.append(Path(entry))
                yield Path(entry), None
            else:
                status = entry.stat(follow_symlinks=False)
                yield Path(entry), (status.st_mtime_ns, status.st_size)
