"""Writes a series of commits into a repository's objects, and touches neither its files nor its index."""

import os
import re
from pathlib import Path

from stretto.base.errors import StrettoError, UsageError, located
from stretto.base.files import Contents, is_script
from stretto.base.folders import scratch_folder
from stretto.model.branches import Commit, Files, Series
from stretto.phases.compare.git import answer, git
from stretto.report import commit_messages

_NOBODY = {"NAME": "Stretto", "EMAIL": "stretto@localhost"}


def require_branch_name(name: str) -> None:
    is_word = re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", name) and name != "HEAD"
    if not is_word or re.search(r"\.\.|\.$|\.lock(/|$)", name):
        raise UsageError(f"--branch: git would refuse the name {name!r}. Write one such as stretto/optimized.")


def write_commits(
    top: Path, base: str, project: Path, series: Series, transpiled: Contents
) -> tuple[str, list[Commit]]:
    """Gives the last one's hash, and those that change anything. `transpiled` has Phase 2's files."""

    def placed(files: Files) -> dict[Path, bytes | None]:
        return {Path(os.path.normpath(project / name)): content for name, content in files.items()}

    states = [(commit_messages.TRANSPILED, {**transpiled, **placed(series.before)})] if transpiled else []
    states += [(commit, placed(files)) for commit, files in series.steps]
    head, made = base, []
    with scratch_folder() as scratch:
        index = _Index(top, scratch, base)
        tree = index.tree_with({})
        for commit, contents in states:
            if (new := index.tree_with(contents)) != tree:
                message = f"{commit.subject}\n\n{commit.body}\n".encode(errors="replace")
                words = ("commit-tree", new, "-p", head)
                head, tree = answer(top, *words, stdin=message, variables=_identity(top)).decode().strip(), new
                made.append(commit)
    return head, made


class _Index:
    """An index and a work tree of our own, so that git converts line endings just as `git add` would."""

    def __init__(self, top: Path, scratch: Path, base: str) -> None:
        self._top, self._tree = top, scratch / "tree"
        self._tree.mkdir()
        self._variables = {
            "GIT_DIR": os.fsdecode(answer(top, "rev-parse", "--absolute-git-dir").removesuffix(b"\n")),
            "GIT_WORK_TREE": str(self._tree),
            "GIT_INDEX_FILE": str(scratch / "index"),
        }
        self._git("read-tree", base)
        entries = os.fsdecode(self._git("ls-files", "--stage", "-z")).split("\0")[:-1]
        self._modes = {top / each.partition("\t")[2]: int(each.split()[0], 8) for each in entries}

    def tree_with(self, contents: Contents) -> str:
        for path, content in contents.items():
            if not path.is_relative_to(self._top) or any(each in self._modes for each in path.parents):
                problem = "it is in a submodule or outside the repository, so no commit can hold its change"
                raise StrettoError(located(path, None, problem, "Run without --branch."))
            if path in self._modes or path.name != "Cargo.lock":
                (file := self._tree / path.relative_to(self._top)).unlink(missing_ok=True)
                if content is not None:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(content)
                    file.chmod(self._modes.get(path, 0o755 if is_script(content) else 0) & 0o777 | 0o600)
                self._git("update-index", "--add", "--remove", "--", str(path.relative_to(self._top)))
        return self._git("write-tree").decode().strip()

    def _git(self, *words: str) -> bytes:
        return answer(self._tree, *words, variables=self._variables)


def _identity(top: Path) -> dict[str, str]:
    """The user's, where git knows one."""
    unknown = (role for role in ("AUTHOR", "COMMITTER") if not git(top, "var", f"GIT_{role}_IDENT").has_succeeded)
    return {f"GIT_{role}_{part}": value for role in unknown for part, value in _NOBODY.items()}
