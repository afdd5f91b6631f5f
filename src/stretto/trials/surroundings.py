"""Finds what a project names outside itself, so that its copy can have copies of that too.

A link would let a write through to the real file, and all that lies around a project is too much to copy. What is
missed here is only absent from the copy.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from stretto.base import lfs
from stretto.cargo.configs import cargo_home

_READ_FROM_ABOVE = (
    *(".cargo", "rust-toolchain", "rust-toolchain.toml", "rustfmt.toml", ".rustfmt.toml"),
    *(".git", ".env", ".python-version", ".tool-versions"),
)
_MOST_READ_BYTES = 2**22
_CODE = (".rs", ".py", ".sh")
_PROSE = (".md", ".rst", ".html", ".lock")
_UPWARDS = re.compile(r"""(?<![\w.])(?<!\.\./)(?=(\.\./[^"'\r\n\0]{0,1000}))""")
_END_OF_WORD = re.compile(r"[\s`<>|;:,()\\=]")
_QUOTED = re.compile(r""""([^"\r\n\0]{0,200})"|'([^'\r\n\0]{2,200})'""")
_CLIMBS = re.compile(
    r"""["']\.\./?["']|\.\./[{$*]|\.parents?\b|\.ancestors\b|\bdirname\b|\bpardir\b|CARGO_MANIFEST_DIR"""
)
_TELLS_LINKS = re.compile(r"symlink_metadata|lstat|lexists|is_symlink|islink|Command::new|subprocess|os\.system")
_BARE_WORD = re.compile(r"[\w.-]+")
_LEVELS_CLIMBED = 2
_NODE_PROGRAMS = frozenset(("node", "npm", "npx", "yarn", "pnpm"))


class Surroundings:
    def __init__(self, roots: Collection[Path], working_folders: Collection[Path]) -> None:
        self._roots, self._working_folders = roots, working_folders
        self.above = {parent for root in roots for parent in root.parents}
        self._named: list[Path] = [folder / name for folder in self.above for name in _READ_FROM_ABOVE]
        self._words: set[str] = set()
        self._climbs = False
        self._data_words: set[str] = set()
        self._pointers: set[Path] = set()

    def read_file(self, path: Path) -> None:
        if path.suffix in _PROSE or path.name == "batuta.toml" or path.stat().st_size > _MOST_READ_BYTES:
            return
        text = os.fsdecode(path.read_bytes())
        if text.startswith("version ") and lfs.size_behind(path) is not None:
            self._pointers.add(path)
        bases = [
            *(each for each in path.parents if each == path.parent or each not in self.above),
            *self._working_folders,
        ]
        self._note_paths(text, bases)
        if path.parent.name == ".cargo":  # its paths start beside that folder
            self._named += [_deepest(path.parent.parent, each) for each in _quoted_in(text) if each[0] != "/"]
        elif path.suffix in _CODE or text.startswith("#!/"):
            self._words.update(words := {word for each in _quoted_in(text) for word in _words_in(each)})
            if path.suffix not in (".rs", ".py"):
                self._data_words.update(_BARE_WORD.findall(text))
            elif _TELLS_LINKS.search(text):
                self._data_words.update(words)
            else:  # an absolute path leads to the real data, whose changes must count all the same
                self._data_words.update(word for each in _quoted_in(text) if each[0] == "/" for word in each.split("/"))
            self._climbs |= _CLIMBS.search(text) is not None

    def read_words(self, words: Iterable[str]) -> None:
        """Of a command or a workload."""
        for text in words:
            self._note_paths(text, self._working_folders)
            self._words.update(_words_in(text))
            self._data_words.update(_words_in(text), _BARE_WORD.findall(text))
            self._climbs |= _CLIMBS.search(text) is not None

    def names(self, folder: Path) -> bool:
        """Whether the code may use this virtual environment or `node_modules`."""
        return folder.name in self._words or (folder.name == "node_modules" and bool(self._words & _NODE_PROGRAMS))

    def names_data(self, path: Path) -> bool:
        """Whether a command names it, or code that could look at a placeholder without following it, as `find` does."""
        return path.name in self._data_words

    def named_among(self, names: set[str]) -> set[str]:
        return names & (self._words | self._data_words)

    def take_named_pointers(self) -> list[Path]:
        """Files that git LFS has not fetched, and that the code may read. One for each folder."""
        named = {each for each in self._pointers if {each.name, each.parent.name} & self._words}
        self._pointers -= named
        return sorted({each.parent: each for each in sorted(named, reverse=True)}.values())

    def take_named(self) -> Iterator[Path]:
        """Those that are there and lie outside, as far as they are known by now."""
        named, self._named = self._named, []
        # A path that the code puts together, as in `parent().join("data")`, is known only by its parts.
        for folder in {each for root in self._roots for each in root.parents[:-1][:_LEVELS_CLIMBED] if self._climbs}:
            entries = folder.iterdir() if os.access(folder, os.R_OK) else ()
            named += [entry for entry in entries if entry.name in self._words]
        for path in sorted(set(named) - self.above):
            is_inside = any(map(path.is_relative_to, self._roots))
            if not is_inside and os.path.lexists(path) and os.path.realpath(path) != os.path.realpath(cargo_home()):
                yield path.parent if path.suffix == ".rs" and path.parent not in self.above else path

    def _note_paths(self, text: str, bases: Iterable[Path]) -> None:
        """A path may end at a space, or hold one."""
        found = _UPWARDS.findall(text) if "../" in text else []
        written = {*found, *(_END_OF_WORD.split(each)[0] for each in found)}
        self._named += [_deepest(base, each) for base in bases for each in written]


def _deepest(base: Path, written: str) -> Path:
    """As much of the path as there is. The rest may be a pattern, or a file that is yet to be written."""
    path = Path(os.path.normpath(base / written))
    return next(each for each in (path, *path.parents) if os.path.lexists(each))


def _quoted_in(text: str) -> Iterator[str]:
    return (double or single for double, single in _QUOTED.findall(text) if double or single)


def _words_in(text: str) -> list[str]:
    return [*text.split("/"), *re.split(r"[\s/=:]+", text)]
