"""Runs git so that it leaves a repository as it is."""

import os
from collections.abc import Mapping
from pathlib import Path

from stretto.base import processes
from stretto.base.errors import StrettoError
from stretto.base.processes import Command, Finished

# These would write beside the index, or run a program of the repository's choosing.
_SETTINGS = ("-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null")
# In a hook they name the repository that is being committed to, relative to another folder.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


def git(folder: Path, *words: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None) -> Finished:
    inherited = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}
    environment = {**inherited, "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C", **(variables or {})}
    command = ["git", "--literal-pathspecs", *_SETTINGS, *words]
    return processes.run(Command(command, folder, environment, 300, stdin=stdin, how_to_get="Install git."))


def answer(folder: Path, *words: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None) -> bytes:
    if not (done := git(folder, *words, stdin=stdin, variables=variables)).has_succeeded:
        raise StrettoError(f"`git {words[0]}` failed. It says:\n{done.said}")
    return done.stdout


def top_of(folder: Path) -> Path | None:
    done = git(folder, "rev-parse", "--show-toplevel")
    return Path(os.fsdecode(done.stdout.removesuffix(b"\n"))).resolve() if done.has_succeeded else None


def names_in(printed: bytes) -> list[str]:
    return [os.fsdecode(each) for each in printed.split(b"\0") if each]
