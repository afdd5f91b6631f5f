"""The files that a commit has otherwise than the working tree."""

from functools import partial
from pathlib import Path

from stretto.base.errors import StrettoError, UsageError
from stretto.base.files import Contents, content_of
from stretto.base.folders import scratch_folder
from stretto.phases.compare.git import answer, git, names_in, top_of
from stretto.project.contents import is_own, is_read_by_cargo, roots_of
from stretto.project.layout import Project

_PLAIN_FILE = ":100"
_SUBMODULE = ":160000"


def at_commit(project: Project, ref: str) -> tuple[str, Contents]:
    """The commit's hash, and what makes the project as it was there."""
    if (top := top_of(project.folder)) is None:
        said = git(project.folder, "rev-parse").said.splitlines()[:1]
        raise UsageError(f"--base: git finds no repository at {project.folder} ({''.join(said)}). Use --patch.")
    named = git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if not named.has_succeeded:
        mend = "Check the name. In CI, fetch it first: a shallow clone has only the last commit."
        raise UsageError(f"--base: the repository has no commit `{ref}`. {mend}")
    commit = named.stdout.decode().strip()
    roots = [
        str(top if top.is_relative_to(each) else each)
        for each in roots_of(project)
        if top.is_relative_to(each) or each.is_relative_to(top)
    ]
    with scratch_folder() as scratch:
        against_commit = partial(answer, top, variables={"GIT_INDEX_FILE": str(scratch / "index")})
        against_commit("read-tree", "--no-sparse-checkout", commit)
        against_commit("update-index", "-q", "--ignore-missing", "--ignore-submodules", "--refresh")
        listed = names_in(against_commit("diff-files", "--raw", "-z", "--ignore-submodules=dirty", "--", *roots))
        added = names_in(against_commit("ls-files", "-z", "--others", "--exclude-standard", "--", *roots))
    # A new file that Cargo does not read may be a workload's input, which both versions need.
    contents: dict[Path, bytes | None] = {
        top / name: None for name in added if is_read_by_cargo(name) and not name.endswith("Cargo.lock")
    }
    for modes, name in zip(listed[::2], listed[1::2], strict=True):
        if modes.startswith(_PLAIN_FILE):
            contents[top / name] = answer(top, "cat-file", "--filters", f"{commit}:{name}")
        elif modes.startswith(_SUBMODULE) or is_read_by_cargo(name):
            raise StrettoError(
                f"{name} is a submodule or a link that has changed since `{ref}`, which cannot be compared."
            )
    own = {path: content for path, content in contents.items() if not is_own(project.relative(path))}
    return commit, {path: content for path, content in own.items() if content != content_of(path)}
