"""Sorts the `[build] cargo_flags` of `batuta build`, so that the program that is checked is the one shipped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

_TAKES_VALUE = (
    *("--features", "-F", "--jobs", "-j", "--color", "--target-dir", "--message-format", "--package", "-p"),
    *("--bin", "--example", "--exclude", "--profile", "--target", "--config", "-Z", "--manifest-path"),
)
# They choose what is built or what Cargo prints, and change no program.
_HARMLESS = re.compile(
    r"--(release|locked|verbose|quiet|workspace|all|bins|lib|examples|all-targets|keep-going|timings(=.*)?)|-(r|q|v+)"
    r"|--profile=release|(--(jobs|color|target-dir|message-format|package|bin|example|exclude)=|-[jp]).+"
)


@dataclass
class CargoFlags:
    features: list[str] = field(default_factory=list)
    switches: list[str] = field(default_factory=list)
    """The others that Stretto's builds get too."""
    left_out: list[str] = field(default_factory=list)
    """The names of those that may make another program."""

    @classmethod
    def of(cls, words: Sequence[str]) -> "CargoFlags":
        found, rest = cls(), iter(words)
        for word in rest:
            flag = f"{word}={next(rest, '')}" if word in _TAKES_VALUE else word
            if named := re.fullmatch(r"(?:--features=|-F=?)(.*)", flag):
                found.features += named[1].replace(",", " ").split()
            elif flag in ("--all-features", "--no-default-features", "--ignore-rust-version", "--offline", "--frozen"):
                # Without the `--locked` in it, since a trade-off may add a dependency.
                found.switches.append("--offline" if flag == "--frozen" else flag)
            elif not _HARMLESS.fullmatch(flag):
                found.left_out.append(flag.partition("=")[0])
        return found
