"""Which command transpiles a project, and which files it is given."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from stretto.base.errors import UsageError, located
from stretto.base.files import content_of, digest
from stretto.project.layout import CONFIG_NAME, Project
from stretto.python.imports import Importer, entry_points

_TOOLS = {
    "depyler": ("depyler", "transpile", "{source}", "-o", "{output}/{name}.rs"),
    "py2many": ("py2many", "--rust", "{source}", "--outdir", "{output}"),
}
HOW_TO_GET = {"depyler": "Run `cargo install depyler --locked`.", "py2many": "Run `pip install py2many`."}
_NO_PROGRAMS = (".*", "tests/", "test/", "test_*.py", "*_test.py", "conftest.py", "setup.py", "__init__.py")


@dataclass(frozen=True)
class Transpiler:
    words: tuple[str, ...]
    """With the placeholders `{source}`, `{name}` and `{output}`."""
    fallbacks: tuple["Transpiler", ...] = ()
    """Those to try if it fails."""

    @property
    def is_known(self) -> bool:
        """Whether Stretto knows what its Python must be like."""
        return self.words in _TOOLS.values()

    @property
    def name(self) -> str:
        return PurePosixPath(self.words[0]).name

    @property
    def takes_one_file(self) -> bool:
        return any("{source}" in word for word in self.words)

    @property
    def how_to_get(self) -> str:
        return HOW_TO_GET.get(self.name, "Install it, or correct the command.")

    def stamp(self, folder: Path) -> str:
        """It changes when the program is upgraded. One in the project is copied with it, and gets another time."""
        if "/" in self.words[0] and not self.words[0].startswith("/"):
            return digest(content_of(folder / self.words[0]))
        status = Path(found).stat() if (found := shutil.which(self.words[0])) else None
        own = f"{status.st_size} {status.st_mtime_ns}" if status else ""
        return own + "".join(f" {each.stamp(folder)}" for each in self.fallbacks)

    def command(self, **values: str) -> list[str]:
        """In one pass and with no shell, so that a file's name stays one word, whatever it holds."""
        return [re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), word) for word in self.words]


def transpiler_of(project: Project, flag: str | None) -> Transpiler | None:
    config = project.config.stretto.transpile
    chosen = flag.strip().lower() if flag is not None else config.tool
    if chosen == "none":
        return None
    installed = [Transpiler(words) for name, words in _TOOLS.items() if chosen == "auto" and shutil.which(name)]
    try:
        words = installed[0].words if installed else _TOOLS.get("depyler" if chosen == "auto" else chosen or "")
        words = words or tuple(config.command or () if flag is None else shlex.split(flag))
    except ValueError as error:
        raise UsageError(f"--transpiler: {error}. Quote the command as you would in a shell.") from error
    if not words:
        return None
    if project.folder.is_relative_to(project.rust_folder):
        mend = "Give it a folder of its own, as `output_dir` under [transpilation]."
        problem = "the transpiler's output would go among the project's own files"
        raise UsageError(located(project.folder / CONFIG_NAME, None, problem, mend))
    return Transpiler(words, tuple(installed[1:]))


def may_read_any_data(project: Project, transpiler: Transpiler | None) -> bool:
    """Its sources may be in any language, and so look like data."""
    return transpiler is not None and (not transpiler.is_known or bool(project.config.stretto.transpile.sources))


def inputs_of(project: Project, transpiler: Transpiler, names: Iterable[str]) -> list[str]:
    """Those of the project's files that the output depends on. Any command but a known one may read them all."""
    if transpiler.is_known:  # a source may import a file that is no source
        names = _outside_rust(project, names)
        return list(dict.fromkeys([*sources_of(project, names), *(name for name in names if name.endswith(".py"))]))
    return [name for name in _outside_rust(project, names) if name != CONFIG_NAME]


def sources_of(project: Project, names: Iterable[str]) -> list[str]:
    """The files to transpile one by one, relative to the project."""
    config, folder = project.config, PurePosixPath(os.path.normpath(project.config.source.path))
    own = _outside_rust(project, names)
    if config.stretto.transpile.sources:
        return list(filter(_matching(project, config.stretto.transpile.sources).match_file, own))
    unwanted = _matching(project, [*_NO_PROGRAMS, *config.source.exclude])
    python = (path for path in map(PurePosixPath, own) if path.suffix == ".py" and path.is_relative_to(folder))
    return [str(path) for path in python if not unwanted.match_file(path.relative_to(folder))]


def entry_points_of(project: Project, sources: list[str]) -> dict[str, Importer]:
    return entry_points(project.folder, Path(os.path.normpath(project.folder / project.config.source.path)), sources)


def _outside_rust(project: Project, names: Iterable[str]) -> list[str]:
    return [name for name in names if not name.startswith((project.relative(project.rust_folder) + "/", "../"))]


def _matching(project: Project, patterns: list[str]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(patterns)
    except ValueError as error:
        mend = "Write `sources` and `exclude` as you would lines of .gitignore."
        raise UsageError(located(project.folder / CONFIG_NAME, None, str(error), mend)) from error
