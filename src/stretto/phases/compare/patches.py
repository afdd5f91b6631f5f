"""Applies a patch to copies of the files that it names."""

import codecs
from collections.abc import Iterator, Sequence
from pathlib import Path

from stretto.base.errors import UsageError
from stretto.base.files import Contents, content_of
from stretto.base.folders import scratch_folder
from stretto.phases.compare.git import git, names_in


class PatchError(UsageError):
    """The message says what git found wrong, as the end of a sentence about the patch."""


def patched(folders: Sequence[Path], patch: bytes) -> Contents:
    """What it makes of the files that it changes. Its paths start in the first of the folders that they fit."""
    complaints = []
    for text in _readings(patch):
        for folder in dict.fromkeys(folders):
            for strip in ("-p1", "-p0"):
                try:
                    return _applied(folder, text, strip)
                except PatchError as error:
                    complaints.append(error)
    raise min(complaints, key=lambda each: "No such file" in str(each) or "is not a patch" in str(each))


def _readings(patch: bytes) -> Iterator[bytes]:
    """As it is, and without what an editor did to its line endings."""
    text = patch.removeprefix(codecs.BOM_UTF8)
    text += b"" if text.endswith(b"\n") else b"\n"
    plain = text.replace(b"\r\n", b"\n")
    # The headings of a patch for files with CRLF have none.
    yield from dict.fromkeys([plain] if text.count(b"\r\n") >= text.count(b"\n") - 1 else [text, plain])


def _applied(folder: Path, patch: bytes, strip: str) -> Contents:
    with scratch_folder() as scratch:

        def apply(*flags: str) -> list[str]:
            outside = {"GIT_CEILING_DIRECTORIES": str(scratch.parent)}
            done = git(scratch, "apply", strip, "--whitespace=nowarn", *flags, stdin=patch, variables=outside)
            if not done.has_succeeded:
                said = "; ".join(line.removeprefix("error: ") for line in done.said.splitlines()[:3])
                fault = "is not a patch in UTF-8 that git can read" if "--numstat" in flags else "does not apply"
                raise PatchError(f"{fault} ({said})")
            return names_in(done.stdout)

        # In reverse, it lists the name that a renamed file had.
        names = {line.split("\t", 2)[2] for more in ((), ("--reverse",)) for line in apply("--numstat", "-z", *more)}
        for name in names:
            if Path(name).is_absolute() or {"..", ".git"} & set(Path(name).parts):
                raise PatchError(f"changes {name}, which is not a file of the project")
            if (content := content_of(folder / name)) is not None:
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_bytes(content)
        has_crlf = any(b"\r\n" in (content_of(scratch / name) or b"") for name in names)
        apply(*["--ignore-whitespace"] * has_crlf)
        if links := [name for name in names if (scratch / name).is_symlink()]:
            raise PatchError(f"makes a link, {links[0]}, which cannot be compared")
        after = {(folder / name).resolve(): content_of(scratch / name) for name in sorted(names)}
    return {path: content for path, content in after.items() if content != content_of(path)}
