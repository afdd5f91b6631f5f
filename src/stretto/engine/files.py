"""Reading users' text files with clear errors, and replacing files without ever leaving half of one."""

import os
import shutil
import uuid
from pathlib import Path

from stretto.engine.errors import StrettoError, located

BOM = "\ufeff"


def read_text(path: Path, error_type: type[StrettoError] = StrettoError) -> str:
    """The file exactly as saved, with any byte order mark and its own line endings."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise error_type(
            located(path, None, f"cannot be read: {error.strerror}", "Check the path and its permissions.")
        ) from error
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise error_type(located(path, line, "this is not UTF-8 text", "Save the file as UTF-8.")) from error


def write_atomically(path: Path, content: bytes) -> None:
    """Replace the file, or the target of the link, keeping its mode and owner."""
    target = path.resolve()
    temporary = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(0, "it is read-only")
        try:
            with temporary.open("xb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                _copy_ownership(target, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        mend = "Check the permissions and the free space."
        raise StrettoError(located(path, None, f"cannot be written: {error.strerror}", mend)) from error


def _copy_ownership(source: Path, destination: Path) -> None:
    shutil.copymode(source, destination)
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # a nightly job run as root must not take files over
        status = source.stat()
        os.chown(destination, status.st_uid, status.st_gid)


def printable(name: object) -> str:
    """A path may hold bytes that are not UTF-8, which JSON cannot."""
    return str(name).encode(errors="replace").decode()
