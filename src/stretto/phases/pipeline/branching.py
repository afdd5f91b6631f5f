"""`--branch`: the run happens on a copy of the last commit, and its result becomes a new branch."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from stretto.base.errors import StrettoError, UsageError, located
from stretto.base.files import Contents, content_of
from stretto.base.stored import read_record
from stretto.base.units import counted
from stretto.model.branches import PULL_REQUEST_FILE, SERIES_FILE, Branch, Series
from stretto.model.settings import RunOptions
from stretto.phases.compare.git import answer, git, names_in, top_of
from stretto.phases.pipeline.commits import require_branch_name, write_commits
from stretto.phases.pipeline.dry_run import Shown, at_home, mirrored
from stretto.project import contents, data, mirror
from stretto.project.layout import CONFIG_NAME, Project
from stretto.report import artifacts

_REGULAR_FILES = (b"100644", b"100755")


def series_in(folder: Path) -> Series:
    """As Phase 3 left it in this project."""
    return read_record(folder / ".stretto" / SERIES_FILE, Series, "Run again with --force.")


class NewBranch:
    """Making it checks the name and the repository, and changes nothing."""

    def __init__(self, project: Project, name: str, *, transpiles: bool) -> None:
        require_branch_name(name)
        if (top := top_of(project.folder)) is None:
            raise UsageError(located(project.folder, None, "it is in no git repository", "Leave out --branch."))
        if not (head := git(top, "rev-parse", "--verify", "HEAD^{commit}")).has_succeeded:
            raise UsageError(located(top, None, "it has no commit for --branch to start from", "Make one."))
        self._project, self._name, self._top, self._base = project, name, top, head.stdout.decode().strip()
        self._transpiles = transpiles
        self._require_free_name()
        manifest = None if transpiles else project.find_manifest()
        if manifest and not git(top, "ls-tree", self._base, "--", str(manifest)).stdout:
            raise UsageError(located(manifest, None, "it is not in the last commit", "Commit the Rust first."))
        project.require_room_for_artifacts()

    def made_by(self, options: RunOptions, run: Callable[[Path, RunOptions], Shown]) -> Shown:
        """`run` is given the copy's folder, and the options for it."""
        project = self._project
        # A link stands in for data, and nothing can be put back behind it.
        with_data = any(data.is_in_data(self._top / name, self._roots) for name in self._changed())
        with mirrored(project, replace(options, branch=None, in_commits=True), with_data=with_data) as copy:
            warnings = self._leave_out_uncommitted(copy.base)
            report = replace(at_home(run(copy.folder, copy.options), copy.base), dry_run=False).warned(warnings)
            report = replace(report, flags=[*report.flags, f"--branch={self._name}"])  # for advice that repeats the run
            transpiled = self._rust_in(copy.base) if self._transpiles else {}
            head, commits = write_commits(self._top, self._base, project.folder, series_in(copy.folder), transpiled)
        if not commits:
            return report.warned(["There is no branch, since nothing had to change."])
        branch = Branch(self._name, self._base, head, commits)
        branch = replace(branch, pull_request=artifacts.page("pull-request", report, branch) + "\n")
        # The empty old value makes git refuse a branch that has appeared meanwhile.
        if not (
            done := git(self._top, "update-ref", "-m", "stretto", f"refs/heads/{self._name}", head, "")
        ).has_succeeded:
            raise StrettoError(f"The branch was not made: {done.said}\nKeep the result with `git branch NAME {head}`.")
        project.write_artifact(PULL_REQUEST_FILE, branch.pull_request.encode(errors="replace"))
        return replace(report, branch=branch)

    def _require_free_name(self) -> None:
        """Git keeps branches as files, so `a` and `a/b` are in each other's way."""
        listed = os.fsdecode(answer(self._top, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads")).split()
        for other in listed:
            if f"{other}/".startswith(f"{self._name}/") or self._name.startswith(f"{other}/"):
                raise UsageError(f"--branch: there is a branch `{other}` already. Choose another name, or delete it.")

    @cached_property
    def _roots(self) -> list[Path]:
        return [each for each in contents.roots_of(self._project) if each.is_relative_to(self._top)]

    def _changed(self) -> list[str]:
        """`git diff` would refresh the index."""
        return self._listed("diff-index", "--name-only", "--no-renames", self._base)

    def _listed(self, command: str, *words: str) -> list[str]:
        return names_in(answer(self._top, command, "-z", *words, "--", *map(str, self._roots)))

    def _leave_out_uncommitted(self, base: Path) -> list[str]:
        """What is measured must be what the branch will hold. The config and new data files say only how to run it."""
        untracked = self._listed("ls-files", "--others", "--exclude-standard")
        left_out = []
        # Listed again, since a file may have been saved while the copy was made.
        for name in dict.fromkeys([*self._changed(), *untracked]):
            path, entry = self._top / name, answer(self._top, "ls-tree", self._base, "--", name)
            is_built = contents.is_read_by_cargo(self._project.relative(path))
            is_output = self._transpiles and is_built and path.is_relative_to(self._project.rust_folder)
            if path.name == CONFIG_NAME or contents.is_own(name) or is_output:
                continue
            if entry.startswith(_REGULAR_FILES):
                committed = answer(self._top, "cat-file", "--filters", f"{self._base}:{name}")
            elif entry or not is_built or path.name == "Cargo.lock":
                continue
            else:
                committed = None
            copied = mirror.inside(base, path)
            if copied.parent.resolve() == copied.parent and content_of(copied) != committed:  # never through a link
                copied.unlink(missing_ok=True)
                if committed is not None:
                    copied.parent.mkdir(parents=True, exist_ok=True)
                    copied.write_bytes(committed)
                    copied.chmod(int(entry[:6], 8) & 0o777)
                left_out.append(name)
        told = f"The branch starts from the last commit, without your changes to {counted(len(left_out), 'file')}"
        return [f"{told}, such as {name}." for name in left_out[:1]]

    def _rust_in(self, base: Path) -> Contents:
        """Even if git ignores it, since nothing could be built without it. What the transpiler removed is None."""
        folder = self._project.rust_folder
        found = (path for path, kind in contents.entries([mirror.inside(base, folder)]) if kind == "file")
        tracked = names_in(answer(self._top, "ls-tree", "-r", "--name-only", "-z", self._base, "--", str(folder)))
        paths = {*(Path("/", each.relative_to(base)) for each in found), *(self._top / each for each in tracked)}
        built = (each for each in sorted(paths) if contents.is_read_by_cargo(self._project.relative(each)))
        return {each: content_of(mirror.inside(base, each)) for each in built}
