"""A run's result as a series of commits, and the branch that is made of them."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Base64Bytes

from stretto.model.workloads import Speedup

SERIES_FILE, PULL_REQUEST_FILE = "commits.json", "pull-request.md"
Files = dict[str, Base64Bytes | None]
"""By path relative to the project. None is a file that is not there."""


@dataclass(frozen=True)
class Commit:
    subject: str
    body: str
    rules: list[str] = field(default_factory=list)
    speedup: Speedup | None = None
    """Over the commit before it."""


@dataclass(frozen=True, kw_only=True)
class Series:
    """`commits.json`, which Phase 3 leaves in the copy that a branch is made from."""

    schema: Literal[1] = 1
    before: Files = field(default_factory=dict)
    steps: list[tuple[Commit, Files]] = field(default_factory=list)
    """Each with all the files of `before` as it leaves them."""


@dataclass(frozen=True)
class Branch:
    name: str
    base: str
    head: str
    commits: list[Commit]
    pull_request: str = ""
    """Its text, in Markdown."""
