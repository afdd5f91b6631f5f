"""Results of builds, comparisons and timings, each under a hash of all that it depends on.

Prefect's own cache has no size limit, and `--direct` and the processes of a batch could not share it.
"""

import pickle
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from stretto._version import __version__
from stretto.base.errors import StrettoError
from stretto.base.files import digest, hashed, write_atomically
from stretto.base.folders import cache_folder
from stretto.base.variables import whole_number

_LIMIT_VARIABLE, _DEFAULT_MIB = "STRETTO_CACHE_MIB", 1024
KEY = "[0-9a-f]{64}"


def key_of(*facts: object) -> str:
    return hashed(__version__, *facts)


def limit_bytes() -> int:
    given = whole_number(_LIMIT_VARIABLE, "MiB", least=0)
    return (_DEFAULT_MIB if given is None else given) * 2**20


def recall(key: str | None) -> Any:
    """None if there is no such result, or if its file is damaged."""
    if key is not None and limit_bytes():
        with suppress(OSError, pickle.UnpicklingError, AttributeError, ImportError):
            checksum, _, content = (path := cache_folder("results") / key).read_bytes().partition(b"\n")
            if checksum == _checksum(key, content):
                path.touch()
                return pickle.loads(content)
    return None


def store(key: str | None, result: object) -> None:
    """Those that were used longest ago make room. A result that cannot be stored is only worked out again."""
    if key is None or len(content := pickle.dumps(result)) > (room := limit_bytes()):
        return
    with suppress(OSError, StrettoError):
        folder = cache_folder("results")
        write_atomically(folder / key, _checksum(key, content) + b"\n" + content, is_private=True)
        own = [(each, each.stat()) for each in folder.iterdir() if re.fullmatch(KEY, each.name)]
        for path, status in sorted(own, key=lambda each: -each[1].st_mtime):
            if (room := room - status.st_size) < 0:
                path.unlink(missing_ok=True)


def forget(keys: Iterable[str]) -> None:
    for key in keys:
        (cache_folder("results") / key).unlink(missing_ok=True)


def _checksum(key: str, content: bytes) -> bytes:
    return digest(key.encode() + content).encode()
