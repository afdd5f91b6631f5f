"""What Stretto keeps in its own folders, how it is known for Stretto's, and for how long it stays.

`STRETTO_HOME` may name a folder in which the user has a `results` or a `work` of their own. So a thing is ours only
if it has the name that we would give it, is no link, and holds nothing but what we would put there.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stretto.base.cache import KEY
from stretto.base.folders import SCRATCH_NAME, cache_home, data_home

_TEMPORARY = r"\..+\.stretto-tmp"
_PAGE_OR_PATCH = r"[^/]+\.(patch|run\.html)"
DAYS = 90


@dataclass(frozen=True)
class Kind:
    """Things of one kind in a store."""

    path: str
    """A regular expression for the path from the store's folder."""
    days: int
    """After so many without use it goes."""
    holds: str | None = None
    """For a folder, a regular expression for every name in it. None is for a file."""
    most_mib: int | None = None
    is_litter: bool = False
    """Nobody has a use for it, so it does not stay longer if the user keeps things longer."""
    held_by: Callable[[Path], list[Path]] = lambda _: []
    """The folders that a run would have locked."""
    lock_file: Callable[[Path], Path] | None = None

    def found_in(self, folder: Path) -> Iterator[Path]:
        paths = [folder]
        for part in re.split(r"(?<!\^)/", self.path):
            paths = [inner for path in paths for inner in _inside(path) if re.fullmatch(part, inner.name)]
        for path in paths:
            with suppress(OSError):
                if path.is_file() if self.holds is None else self._is_our_folder(path):
                    yield path

    def _is_our_folder(self, path: Path) -> bool:
        return all(re.fullmatch(f"{self.holds}|{_TEMPORARY}", each.name, re.DOTALL) for each in path.iterdir())


@dataclass(frozen=True)
class Store:
    name: str
    folder: Path
    kinds: tuple[Kind, ...] = ()

    def things(self, kind: Kind) -> Iterator[Path]:
        """A store that is one thing is named from its parent."""
        return kind.found_in(self.folder.parent if kind.path == self.name else self.folder)


def stores() -> list[Store]:
    """Prefect's history has limits of its own. The undo data in `originals` has none."""
    data, cache = data_home(), cache_home()
    clone = Kind("[0-9a-f]{16}", DAYS, r"[\w-]{1,60}", 10 * 1024, held_by=lambda path: list(_inside(path)))
    in_batch = rf"batch(-history)?\.(json|html)|\.stretto-reports|{_PAGE_OR_PATCH}"
    batch = Kind("[0-9a-f]{12}", DAYS, in_batch, 1024, held_by=lambda path: [path])
    left_the_fleet = Kind(f"{batch.path}/{_PAGE_OR_PATCH}", DAYS, held_by=lambda path: [path.parent])
    last_build = Kind("[0-9a-f]{24}", DAYS, "[0-9a-f]{24}", 2 * 1024)
    killed_run = Kind(SCRATCH_NAME, 0, ".*", is_litter=True, lock_file=lambda path: path.with_suffix(".lock"))
    half_written = Kind(_TEMPORARY, 1, is_litter=True)
    return [
        Store("clones", data / "clones", (clone,)),
        Store("batches", data / "batches", (batch, left_the_fleet)),
        Store("timings", data / "timings", (Kind(r"[0-9a-f]{16}\.(sqlite|damaged)", DAYS),)),
        Store("originals", data / "originals"),
        Store("results", cache / "results", (Kind(KEY, 14), half_written)),
        Store("last-builds", cache / "last-builds", (last_build,)),
        Store("kernels", cache / "kernels", (Kind("[0-9a-f]{16}", DAYS, r"\w+\.so|rustc\.txt"),)),
        Store("trueno", cache / "trueno", (Kind("trueno", 14, r"target|Cargo\.(toml|lock)|\w+\.rs"),)),
        Store("work", cache / "work", (killed_run, _lock_files(SCRATCH_NAME))),
        Store("locks", cache / "locks", (_lock_files("[0-9a-f]{32}"),)),
    ]


def _lock_files(stem: str) -> Kind:
    return Kind(rf"{stem}\.lock", 1, is_litter=True, lock_file=lambda path: path)


def _inside(folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted(Path(each) for each in entries if not each.is_symlink())
    return []
