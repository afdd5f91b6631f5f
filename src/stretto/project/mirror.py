"""What all copies of a project have in common.

A copy lies at the project's own absolute path under a base folder. So `path = "../library"`, a parent's
`.cargo/config.toml` and `rust-toolchain.toml` mean there what they mean at home.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

# In the base of a mirror in which Stretto itself is run.
BASE_MARK = ".stretto-mirror"
# In a folder that a batch made for its reports, which may lie inside a project.
REPORTS_MARK = ".stretto-reports"


def inside(base: Path, real: Path) -> Path:
    return base / real.relative_to(real.anchor)


def base_above(folder: Path) -> Path | None:
    return next((parent for parent in folder.parents if (parent / BASE_MARK).exists()), None)


def seen_from(folder: Path, path: str) -> Path:
    """In a mirror, an absolute path must not lead back to the user's own files."""
    base = base_above(folder)
    return inside(base, Path(path)) if base and Path(path).is_absolute() else folder / path


def stands_in(path: Path) -> bool:
    """Whether it is a mirror's link to the user's data, which was not packed. It counts as that data."""
    if not path.is_symlink() or is_bulky(path) or (base := base_above(path)) is None:
        return False
    return path.readlink() == Path("/", path.relative_to(base))


def outermost(folders: Collection[Path]) -> list[Path]:
    distinct = set(folders)
    return sorted(folder for folder in distinct if distinct.isdisjoint(folder.parents))


def is_bulky(folder: Path) -> bool:
    """Large, and of no use to copy, but a build script or a Python program may read it."""
    return folder.name in (".git", "node_modules") or os.path.lexists(folder / "pyvenv.cfg")


def is_left_out(folder: Path) -> bool:
    # The first two mark a target folder of any name. Cargo tags only one that it made itself.
    is_output = any(os.path.lexists(folder / mark) for mark in ("CACHEDIR.TAG", ".rustc_info.json", REPORTS_MARK))
    return is_output or folder.name == "__pycache__" or not os.access(folder, os.R_OK | os.X_OK)


def link_surroundings(base: Path, roots: Collection[Path]) -> None:
    """Only for a mirror that Stretto works in. The project's own code runs in a sandbox, which copies from these."""
    for folder in {parent for root in roots for parent in root.parents}:
        with suppress(PermissionError, FileNotFoundError):
            for entry in folder.iterdir():
                with suppress(FileExistsError):
                    inside(base, entry).symlink_to(entry)
