"""Git LFS, which puts a pointer in the place of a large file until that is fetched."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

_LONGEST_POINTER = 1024
_POINTER = re.compile(
    rb"version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n(?:ext-.*\n)*oid sha256:\w{64}\r?\nsize (\d+)\s*"
)


def size_behind(path: Path) -> int | None:
    """None unless the file is a pointer."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size < _LONGEST_POINTER:
            found = _POINTER.fullmatch(path.read_bytes())
            return int(found[1]) if found else None
    return None


def settings_without_download() -> dict[str, str]:
    """For git. A checkout then leaves pointers, and `git add` knows a fetched file for the same."""
    if shutil.which("git-lfs") is None:
        return {f"filter.lfs.{key}": "" for key in ("process", "clean", "smudge")} | {"filter.lfs.required": "false"}
    return {
        "filter.lfs.process": "git-lfs filter-process --skip",
        "filter.lfs.clean": "git-lfs clean -- %f",
        "filter.lfs.smudge": "git-lfs smudge --skip -- %f",
        "filter.lfs.required": "true",
    }
