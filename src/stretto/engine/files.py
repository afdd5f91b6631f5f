"""Reading users' text files with clear errors, and replacing files without ever leaving half of one."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from stretto.engine.errors import StrettoError, located

BOM = "\ufeff"
Contents = Mapping[Path, bytes | None]
"""What some files are to hold. None is a file that is not to be there."""


def content_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def digest(content: bytes | None) -> str:
    """Empty for a file that is not there."""
    return "" if content is None else hashlib.sha256(content).hexdigest()


def is_script(content: bytes) -> bool:
    """A new file is made executable if it is one."""
    return content.startswith(b"#!/")


def is_text(content: bytes | None) -> bool:
    return content is None or (b"\0" not in content and content.decode(errors="replace").encode() == content)


def put(path: Path, content: bytes | None) -> None:
    """Write the file or remove it, with its folder if that is then empty."""
    if content is not None:
        write_atomically(path, content)
        return
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise StrettoError(
            located(path, None, f"cannot be removed: {error.strerror}", "Check the permissions.")
        ) from error
    with suppress(OSError):
        path.parent.rmdir()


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
            elif is_script(content):
                temporary.chmod(0o755)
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
