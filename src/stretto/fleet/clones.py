"""Stretto's own clone of a git repository. Nothing is ever pushed from it."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from stretto.base import lfs, processes, urls
from stretto.base.errors import StrettoError
from stretto.base.files import content_of, hashed, printable
from stretto.base.folders import data_folder, mark_as_used, remove_tree
from stretto.base.processes import Command
from stretto.fleet.repositories import Repository
from stretto.model.branches import Series
from stretto.phases.pipeline.commits import write_commits
from stretto.project import locks

_GET_GIT = "Install it, and put it on PATH."
_SHOWN_LINES = 6
_KEPT_BRANCHES = 30
_RESULTS = (".", ":(exclude,glob)**/.stretto/**", ":(exclude,glob)**/.batuta-state.json")
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.autocrlf": "false",
    "gc.autoDetach": "false",
    "maintenance.auto": "false",
    "gc.writeCommitGraph": "false",
}
# Git would put a URL's credentials among the arguments of `git-remote-http`. The shell's `printf` starts no process.
_HELPER = r"""!f() { printf 'username=%s\npassword=%s\n' "$STRETTO_GIT_USER" "$STRETTO_GIT_PASSWORD"; }; f"""
# Stretto may be started from a hook, where these would point every command at the user's own repository.
_NOT_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


class Clone:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        key = hashed(repository.path, repository.options.dry_run)[:16]
        # A crate that Phase 2 makes is named for this folder, so it is not the name in the batch, which may change.
        last = re.split(r"[/:]", repository.location.rstrip("/"))[-1].removesuffix(".git")
        self.folder = data_folder("clones") / key / (re.sub(r"[^\w-]", "_", last)[:60] or "project")
        self.project_folder = self.folder / repository.directory
        self._has_grown = False

    @contextmanager
    def held(self) -> Iterator[None]:
        """Afterwards it has no objects but those of its commit and its branches."""
        with locks.locked(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            mark_as_used(self.folder.parent)
            try:
                yield
            finally:
                if self._has_grown:
                    with suppress(StrettoError):  # the next run tries again
                        self._compact()

    def update(self) -> str:
        """Gives the commit. The last run's results stay for as long as the files of the commit are the same."""
        ref = self._repository.ref or "HEAD"
        if ref.startswith(("-", "+", "^")) or re.search(r"[:*\s]", ref):
            raise StrettoError(f"{ref!r} is no branch, tag or commit. Correct the ref.")
        commit = self._followed(ref) if self._is_whole() else None
        if commit is None:
            self._start_afresh(ref)
            self._check_out(commit := self._fetched(ref))
        if not self.project_folder.is_dir() or not self.project_folder.resolve().is_relative_to(self.folder):
            raise StrettoError(f"It has no folder `{self._repository.directory}`. Correct the `directory`.")
        return commit

    def reset(self) -> None:
        self._check_out("HEAD")

    def patches(self) -> tuple[bytes, bytes]:
        """From the commit to the files as they are, for `git apply`: the repository's own, and its submodules'."""
        own, *in_submodules = map(self._patch_of, self._work_trees())
        return own, b"".join(in_submodules)

    def has_branch(self, name: str) -> bool:
        """One that starts from this commit, and ends with what `patches` has gathered."""
        tree = self._word("for-each-ref", "--contains=HEAD", "--format=%(tree)", f"refs/heads/{name}")
        return tree == self._word("write-tree")

    def make_branch(self, name: str, series: Series) -> None:
        """Of what `patches` has gathered. What Phase 3 did not change of that is Phase 2's."""
        listed = self._git("diff-index", "--cached", "--name-only", "-z", "HEAD").split(b"\0")[:-1]
        gathered = {path: content_of(path) for path in (self.folder / os.fsdecode(each) for each in listed)}
        head, _ = write_commits(self.folder, self._word("rev-parse", "HEAD"), self.project_folder, series, gathered)
        self._git("update-ref", f"refs/heads/{name}", head)
        others = self._word("for-each-ref", "--sort=-committerdate", "--format=%(refname)", "refs/heads").split()
        for old in [each for each in others if each != f"refs/heads/{name}"][_KEPT_BRANCHES - 1 :]:
            self._git("update-ref", "-d", old)
        self._has_grown = True

    def _followed(self, ref: str) -> str | None:
        """Brings the clone to the ref, and gives the commit. None if only a new clone will do."""
        try:
            commit = self._fetched(ref)
        except StrettoError as error:
            if "mismatched algorithms" in str(error):
                return None
            raise
        if commit == self._word("rev-parse", "HEAD"):
            return commit
        self._has_grown = True
        changed = self._git("diff-tree", "-r", "--ignore-submodules=none", "HEAD", commit)
        # Git keeps a submodule's first URL, and its objects after it is gone. `sync` would mend only the former.
        if re.search(rb"(?m)^:(\d+ )?160000 |\t\.gitmodules$", changed):
            return None
        if changed:
            self._check_out(commit)
        else:
            self._git("update-ref", "--no-deref", "HEAD", commit)
        return commit

    def _start_afresh(self, ref: str) -> None:
        """Git fetches only into a repository with the same hash function, which the length of a hash tells."""
        location = self._repository.location
        remove_tree(self.folder)
        self.folder.mkdir(parents=True)
        listed = ref if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", ref) else self._word("ls-remote", "--", location, ref)
        algorithm = "sha256" if re.match("[0-9a-f]{64}", listed) else "sha1"
        self._git("init", "--quiet", "--template=", f"--object-format={algorithm}")
        self._git("config", "remote.origin.url", location)

    def _fetched(self, ref: str) -> str:
        self._git("fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "origin", ref)
        return self._word("rev-parse", "FETCH_HEAD^{commit}")

    def _compact(self) -> None:
        for inner in self._work_trees():
            self._git("reflog", "expire", "--expire=now", "--all", inner=inner)
            self._git("gc", "--quiet", "--prune=now", inner=inner)
            # The files hold the same bytes, and whatever is missed is fetched again.
            remove_tree(self.folder / inner / self._word("rev-parse", "--git-path", "lfs", inner=inner))

    def _is_whole(self) -> bool:
        """A run that was killed may have left half a clone, or git's locks."""
        own = self.folder / ".git"
        if not own.is_dir() or any(own.glob("*.lock")):
            return False
        try:
            self._git("rev-parse", "--verify", "HEAD^{tree}")
        except StrettoError:
            return False
        return True

    def _check_out(self, commit: str) -> None:
        self._has_grown = True
        (unfinished := self.folder / ".git/stretto-checkout.lock").touch()
        self._git("checkout", "--quiet", "--force", "--detach", commit)
        if (self.folder / ".gitmodules").exists():
            self._git("submodule", "update", "--quiet", "--init", "--recursive", "--force", "--depth=1")
        trees = self._work_trees()
        for inner in trees:
            self._git("clean", "--quiet", "-ffdx", inner=inner)
        self._fetch_large_files(trees)
        unfinished.unlink()

    def _fetch_large_files(self, trees: list[str]) -> None:
        """Those that git LFS keeps, whatever the user's config. A program would take a pointer for its input."""
        if os.environ.get("GIT_LFS_SKIP_SMUDGE", "").lower() in ("1", "true", "on", "yes"):
            return
        sizes: dict[str, int] = {}
        for inner in trees:
            for name in self._git("ls-files", "-z", ":(attr:filter=lfs)", inner=inner).split(b"\0")[:-1]:
                if (size := lfs.size_behind(path := self.folder / inner / os.fsdecode(name))) is None:
                    continue
                if shutil.which("git-lfs") is None:
                    mend = "Install git-lfs, or set GIT_LFS_SKIP_SMUDGE=1 if nothing reads such files."
                    raise StrettoError(f"{printable(path.relative_to(self.folder))} is kept in git LFS. {mend}")
                sizes[inner] = sizes.get(inner, 0) + size
        if sum(sizes.values()) > (most := self._repository.limits.max_size_mib) * 2**20:
            mend = "Raise `--max-size`, or set GIT_LFS_SKIP_SMUDGE=1 if nothing reads them."
            raise StrettoError(f"It has more than {most:,} MiB of files in git LFS. {mend}")
        for inner in sizes:
            self._git("lfs", "pull", inner=inner)

    def _work_trees(self) -> list[str]:
        """The clone's own and its submodules', each as a prefix for paths."""
        if not (self.folder / ".gitmodules").exists():
            return [""]
        listed = self._git("submodule", "foreach", "--quiet", "--recursive", """printf '%s/\\0' "$displaypath" """)
        return ["", *map(os.fsdecode, listed.split(b"\0")[:-1])]

    def _patch_of(self, prefix: str) -> bytes:
        # Forced, since transpiled Rust is often ignored. Nothing is built here, so there is nothing else.
        self._git("add", "--all", "--force", "--", *_RESULTS, inner=prefix)
        form = ("--patch", "--binary", "--no-ext-diff", "--no-textconv")
        names = (f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}")
        return self._git("diff-index", "--cached", *form, *names, "HEAD", inner=prefix)

    def _word(self, *arguments: str, inner: str = "") -> str:
        return os.fsdecode(self._git(*arguments, inner=inner)).strip()

    def _git(self, *arguments: str, inner: str = "") -> bytes:
        environment, limit = self._environment(), self._repository.limits.timeout_seconds
        command = Command(["git", *arguments], self.folder / inner, environment, limit, how_to_get=_GET_GIT)
        if not (done := processes.run(command)).has_succeeded:
            said = urls.redacted(done.said).splitlines()[:_SHOWN_LINES]
            ending = "did not end in time" if done.stopped else "failed"
            raise StrettoError("\n".join([f"`git {arguments[0]}` {ending}." + " It says:" * bool(said), *said]))
        return done.stdout

    def _environment(self) -> dict[str, str]:
        """Credentials go here, and not among the arguments, which every user can see, or into the clone's config."""
        environment = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
        settings = list((_SETTINGS | lfs.settings_without_download()).items())
        if (login := urls.login_for(self._repository.location)) is not None:
            # For the whole host, which may have submodules. The empty value keeps other helpers from storing it.
            settings += [(f"credential.{login.origin}.helper", helper) for helper in ("", _HELPER)]
            environment |= {"STRETTO_GIT_USER": login.user, "STRETTO_GIT_PASSWORD": login.password}
        first = int(count) if (count := environment.get("GIT_CONFIG_COUNT", "")).isdigit() else 0
        for number, (key, value) in enumerate(settings, first):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return environment | {
            "GIT_CONFIG_COUNT": str(first + len(settings)),
            "GIT_CEILING_DIRECTORIES": str(self.folder.parent),
            "GIT_TERMINAL_PROMPT": "0",
        }
