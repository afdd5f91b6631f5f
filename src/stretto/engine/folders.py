"""Stretto's own folders. `STRETTO_HOME` moves them all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from stretto.engine.errors import StrettoError, located


def data_folder(name: str) -> Path:
    """For what cannot be made again, such as the history of runs."""
    return _made(platformdirs.user_data_path("stretto"), name)


def cache_folder(name: str) -> Path:
    return _made(platformdirs.user_cache_path("stretto"), name)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Not in the system's folder for temporary files, which may be small or forbid running programs."""
    # A batch gives each repository's process a place in its own, so that nothing stays behind if that is killed.
    parent = os.environ.get("STRETTO_WORK") or cache_folder("work")
    with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as scratch:
        yield Path(scratch).resolve()


def is_own_folder(folder: Path) -> bool:
    """A CI job often keeps them inside its checkout."""
    return folder in (_placed(platformdirs.user_data_path("stretto")), _placed(platformdirs.user_cache_path("stretto")))


def _placed(default: Path) -> Path:
    return Path(os.environ.get("STRETTO_HOME") or default).resolve()


def _made(default: Path, name: str) -> Path:
    folder = _placed(default) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        mend = "Set STRETTO_HOME to a folder that you can write to."
        raise StrettoError(located(folder, None, f"cannot be created: {error.strerror}", mend)) from error
    return folder
