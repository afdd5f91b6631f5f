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
_MOST_TEXT_MIB = 8
_TEMPORARY = ".stretto-tmp"
Contents = Mapping[Path, bytes | None]
"""What some files are to hold. None is a file that is not to be there."""


def content_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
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


def read_text(path: Path, error_type: type[StrettoError] = StrettoError, *, is_ours: bool = False) -> str:
    """The file exactly as saved, with any byte order mark and its own line endings. Ours may be of any size."""
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as stream:  # a pipe may never get a writer
            os.set_blocking(stream.fileno(), True)
            most = max(_MOST_TEXT_MIB * 2**20, os.fstat(stream.fileno()).st_size if is_ours else 0)
            content = stream.read(most + 1)
    except OSError as error:
        raise error_type(
            located(path, None, f"cannot be read: {error.strerror}", "Check the path and its permissions.")
        ) from error
    if len(content) > most:
        problem = f"it is over the limit of {_MOST_TEXT_MIB} MiB"
        raise error_type(located(path, None, problem, "Check that it is the file that you meant."))
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise error_type(located(path, line, "this is not UTF-8 text", "Save the file as UTF-8.")) from error


def is_writable(path: Path) -> bool:
    """Whether `write_atomically` would be allowed to replace or make it."""
    target = Path(os.path.realpath(path))
    folder = next(filter(Path.exists, target.parents))
    return folder.is_dir() and os.access(folder, os.W_OK) and (not target.exists() or os.access(target, os.W_OK))


def require_writable(path: Path) -> None:
    if not is_writable(path):
        mend = "Check the permissions. `--dry-run` needs only to read."
        raise StrettoError(located(path, None, "cannot be written: it or its folder is read-only", mend))


def write_atomically(path: Path, content: bytes) -> None:
    """Replace the file, or the target of the link, keeping its mode and owner."""
    target = path.resolve()
    temporary = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}{_TEMPORARY}")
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


def remove_temporaries(folder: Path) -> None:
    """Those that `write_atomically` left there when it was killed. Nobody may be writing there now."""
    for path in folder.glob(f".*{_TEMPORARY}"):
        with suppress(OSError):
            path.unlink()


def _copy_ownership(source: Path, destination: Path) -> None:
    shutil.copymode(source, destination)
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # a nightly job run as root must not take files over
        status = source.stat()
        os.chown(destination, status.st_uid, status.st_gid)


def printable(name: object) -> str:
    """A path may hold bytes that are not UTF-8, which JSON cannot."""
    return str(name).encode(errors="replace").decode()
