"""Stretto's own folders. `STRETTO_HOME` moves them all."""

import os
from pathlib import Path

import platformdirs

from stretto.engine.errors import StrettoError, located


def data_folder(name: str) -> Path:
    """For what cannot be made again, such as the history of runs."""
    return _made(platformdirs.user_data_path("stretto"), name)


def cache_folder(name: str) -> Path:
    return _made(platformdirs.user_cache_path("stretto"), name)


def _made(default: Path, name: str) -> Path:
    folder = Path(os.environ.get("STRETTO_HOME") or default).absolute() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        mend = "Set STRETTO_HOME to a folder that you can write to."
        raise StrettoError(located(folder, None, f"cannot be created: {error.strerror}", mend)) from error
    return folder
