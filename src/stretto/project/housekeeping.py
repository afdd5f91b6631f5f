"""Removes from Stretto's own folders what is past its limit, and passes over what a run is using."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock

from stretto.base import cancellation
from stretto.base.files import printable
from stretto.base.folders import cache_folder, remove_tree
from stretto.base.variables import whole_number
from stretto.model.cleaning import Cleaned
from stretto.project import locks
from stretto.project.stores import Kind, Store, stores

_VARIABLE = "STRETTO_KEEP_DAYS"
_DAY = 86_400
# A nightly run is not always 24 hours after the last.
_SECONDS_BETWEEN_TIDYINGS = 20 * 3600
# A limit on size spares what was used within these, or a large weekly fleet would be cloned afresh each time.
_DAYS_IN_USE = 8
_ASIDE = ".stretto-removed"


def keep_days() -> int | None:
    """The user's own limit. It is a day at least, since what has no lock is known to be idle only by its age."""
    return whole_number(_VARIABLE, "days")


def tidy_if_due() -> None:
    """Once a day on each machine that does any work, so that nobody has to run `stretto clean`."""
    days, stamp = keep_days(), cache_folder("locks") / "tidied"
    with suppress(OSError):
        if not (stamp.exists() and 0 <= time.time() - stamp.stat().st_mtime < _SECONDS_BETWEEN_TIDYINGS):
            stamp.touch()
            for store in stores():
                _Sweep(store, days, dry_run=False).run()


def clean(days: int | None, *, dry_run: bool) -> tuple[list[Cleaned], list[str]]:
    """With warnings. `days` takes the place of each store's own."""
    cleaned, warnings = [], []
    for store in stores():
        (sweep := _Sweep(store, days or keep_days(), dry_run=dry_run)).run()
        sweep.done.kept_bytes = _size_of(store.folder) - (sweep.done.freed_bytes if dry_run else 0)
        cleaned.append(sweep.done)
        warnings += sweep.warnings
    return cleaned, warnings


class _Sweep:
    def __init__(self, store: Store, days: int | None, *, dry_run: bool) -> None:
        self._store, self._days, self._is_dry = store, days, dry_run
        self.done = Cleaned(name=store.name, folder=printable(store.folder))
        self.warnings: list[str] = []
        self._removed: set[Path] = set()

    def run(self) -> None:
        for place in (self._store.folder, self._store.folder.parent) if not self._is_dry else ():
            for path in place.glob(f".*{_ASIDE}"):  # of a sweep that was killed
                remove_tree(path)
        for kind in self._store.kinds:
            for path, used_at in self._due(kind):
                cancellation.check()
                try:
                    self._remove(kind, path, used_at)
                except (locks.BusyError, TimeoutError):
                    self.done.in_use += [] if kind.is_litter else [printable(path)]
                except FileNotFoundError:  # another sweep was faster
                    continue
                except OSError as error:
                    self.warnings.append(f"{printable(path)} cannot be removed: {error.strerror}.")

    def _due(self, kind: Kind) -> Iterator[tuple[Path, float]]:
        days, now = kind.days if kind.is_litter else self._days or kind.days, time.time()
        found = [(each, _used_at(each)) for each in self._store.things(kind) if each.parent not in self._removed]
        found.sort(key=lambda each: -each[1])
        is_weighed = kind.most_mib is not None and found and now - found[-1][1] > _DAYS_IN_USE * _DAY
        room = (kind.most_mib or 0) * 2**20
        for path, used_at in found:
            room -= _size_of(path) if is_weighed else 0
            if now - used_at >= (min(days, _DAYS_IN_USE) if room < 0 else days) * _DAY:
                yield path, used_at

    def _remove(self, kind: Kind, path: Path, used_at: float) -> None:
        """A folder is only renamed while its lock is held, so that a run that starts now is not refused."""
        aside = path.with_name(f".{uuid.uuid4().hex[:12]}{_ASIDE}")
        lock = kind.lock_file(path) if kind.lock_file else None
        with ExitStack() as stack:
            if lock is not None:
                lock.stat()  # without one, it is no folder of a run's
                stack.enter_context(FileLock(lock, timeout=0))
            for folder in kind.held_by(path):
                if locks.is_locked(folder):  # perhaps by this very run
                    raise locks.BusyError
                if not self._is_dry:
                    stack.enter_context(locks.locked(folder))
            if lock is None and _used_at(path) != used_at:
                raise locks.BusyError
            size = path.lstat().st_size
            if not self._is_dry and kind.holds is None:
                path.unlink()
            elif not self._is_dry:
                path.rename(aside)
        if kind.holds is not None:
            size = _size_of(path if self._is_dry else aside)
            remove_tree(aside)
        self._removed.add(path)
        self.done.removed += 1
        self.done.freed_bytes += size
        self.done.paths.append(printable(path))


def _used_at(path: Path) -> float:
    with suppress(OSError):
        return max(each.lstat().st_mtime for each in (path, *(path.iterdir() if path.is_dir() else ())))
    return time.time()


def _size_of(path: Path) -> int:
    inner = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    size = 0
    for each in inner if path.is_dir() else [path]:
        with suppress(OSError):
            size += each.lstat().st_size
    return size
