"""Stretto's own clone of a git repository. Nothing is ever pushed from it."""

import os
import re
import shutil

from stretto.base import processes, urls
from stretto.base.errors import StrettoError
from stretto.base.files import content_of, hashed
from stretto.base.folders import data_folder
from stretto.base.processes import Command
from stretto.fleet.repositories import Repository
from stretto.model.branches import Series
from stretto.phases.pipeline.commits import write_commits

_GET_GIT = "Install it, and put it on PATH."
_SHOWN_LINES = 6
_RESULTS = (".", ":(exclude,glob)**/.stretto/**", ":(exclude,glob)**/.batuta-state.json")
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.autocrlf": "false",
    "gc.autoDetach": "false",
    "maintenance.auto": "false",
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

    def update(self) -> str:
        """Gives the commit. The last run's results stay for as long as the files of the commit are the same."""
        ref = self._repository.ref or "HEAD"
        if ref.startswith(("-", "+", "^")) or re.search(r"[:*\s]", ref):
            raise StrettoError(f"{ref!r} is no branch, tag or commit. Correct the ref.")
        is_new = not self._is_whole()
        if is_new:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(parents=True)
            self._git("init", "--quiet", "--template=")
            self._git("config", "remote.origin.url", self._repository.location)
        self._git("fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "origin", ref)
        commit = self._word("rev-parse", "FETCH_HEAD^{commit}")
        if is_new or self._word("rev-parse", "HEAD^{tree}") != self._word("rev-parse", f"{commit}^{{tree}}"):
            self._check_out(commit)
        else:
            self._git("update-ref", "--no-deref", "HEAD", commit)
        if not self.project_folder.is_dir() or not self.project_folder.resolve().is_relative_to(self.folder):
            raise StrettoError(f"It has no folder `{self._repository.directory}`. Correct the `directory`.")
        return commit

    def reset(self) -> None:
        self._check_out("HEAD")

    def patches(self) -> tuple[bytes, bytes]:
        """From the commit to the files as they are, for `git apply`: the repository's own, and its submodules'."""
        listed = self._in_submodules("""printf '%s\\0' "$displaypath" """).split(b"\0")[:-1]
        return self._patch_of(""), b"".join(self._patch_of(f"{os.fsdecode(each)}/") for each in listed)

    def make_branch(self, name: str, series: Series) -> None:
        """Of what `patches` has gathered. What Phase 3 did not change of that is Phase 2's."""
        listed = self._git("diff-index", "--cached", "--name-only", "-z", "HEAD").split(b"\0")[:-1]
        gathered = {path: content_of(path) for path in (self.folder / os.fsdecode(each) for each in listed)}
        head, _ = write_commits(self.folder, self._word("rev-parse", "HEAD"), self.project_folder, series, gathered)
        self._git("update-ref", f"refs/heads/{name}", head)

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
        self._git("checkout", "--quiet", "--force", "--detach", commit)
        self._git("clean", "--quiet", "-ffdx")
        if (self.folder / ".gitmodules").exists():
            self._git("submodule", "update", "--quiet", "--init", "--recursive", "--force", "--depth=1")
            self._in_submodules("git clean --quiet -ffdx")

    def _in_submodules(self, script: str) -> bytes:
        if not (self.folder / ".gitmodules").exists():
            return b""
        return self._git("submodule", "foreach", "--quiet", "--recursive", script)

    def _patch_of(self, prefix: str) -> bytes:
        # Forced, since transpiled Rust is often ignored. Nothing is built here, so there is nothing else.
        self._git("add", "--all", "--force", "--", *_RESULTS, inner=prefix)
        form = ("--patch", "--binary", "--no-ext-diff", "--no-textconv")
        names = (f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}")
        return self._git("diff-index", "--cached", *form, *names, "HEAD", inner=prefix)

    def _word(self, *arguments: str) -> str:
        return self._git(*arguments).decode().strip()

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
        settings = list(_SETTINGS.items())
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
