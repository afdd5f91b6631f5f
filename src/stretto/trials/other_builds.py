"""The builds that the workloads do not use: tests, examples, benches and other sets of features."""

import re
from collections.abc import Iterator

from stretto.base.files import Contents, content_of
from stretto.cargo.build import BuildError, Package
from stretto.model import generated
from stretto.trials.testbed import Testbed

_MOST_SINGLE_FEATURES = 8
_SELECTS_FILES = re.compile(rb"\b(in|ex)clude\b")
_Flags = tuple[str, ...]


class OtherBuilds:
    def __init__(self, testbed: Testbed, original: Contents) -> None:
        self._testbed, self._original = testbed, original
        self._worked: dict[_Flags, bool] = {}

    def broken_by(self, contents: Contents) -> tuple[str, BuildError] | None:
        """A command that works on the original and not on this, with its error."""
        paths = contents.keys() | self._original.keys()
        changed = [
            self._testbed.sandbox.inside(each) for each in paths if contents.get(each) != self._original.get(each)
        ]
        for package in self._testbed.packages:
            if any(path.suffix == ".rs" and path.is_relative_to(package.folder) for path in changed):
                if broken := self._left_out_of(package, contents):
                    return broken
                for features in _feature_sets(package, self._testbed.project.config.features):
                    if broken := self._broken(contents, (f"--package={package.name}@{package.version}", *features)):
                        return broken
        return None

    def _left_out_of(self, package: Package, contents: Contents) -> tuple[str, BuildError] | None:
        """The manifest's `include` may take the file that calls kernels, and not theirs."""
        sandbox = self._testbed.sandbox
        needed = {
            sandbox.inside(path): generated.declared_in(sandbox.inside(path), each) for path, each in contents.items()
        }
        if not any(needed.values()) or not _SELECTS_FILES.search(content_of(package.folder / "Cargo.toml") or b""):
            return None
        sandbox.edit(contents)
        listed = self._testbed.cargo.packaged(package)
        missing = [each for path, own in needed.items() if path in listed for each in own if each not in listed]
        lack = missing and f"error: the manifest leaves out {missing[0].relative_to(package.folder)}"
        return ("cargo package", BuildError(lack)) if lack else None

    def _broken(self, contents: Contents, flags: _Flags) -> tuple[str, BuildError] | None:
        """One target that never built, such as a bench for nightly Rust, must not excuse the others."""
        whole = (*flags, "--all-targets")
        for each in (whole, *((*flags, f"--{kind}") for kind in ("lib", "bins", "tests", "examples", "benches"))):
            if self._worked.get(each) is False:
                continue
            if (error := self._error(contents, each)) is None:
                if each == whole:
                    return None
                continue
            if each not in self._worked:
                self._worked[each] = self._error(self._original, each) is None
            if self._worked[each]:
                return " ".join(["cargo check", *each[1:]]), error
        return None

    def _error(self, contents: Contents, flags: _Flags) -> BuildError | None:
        try:
            self._testbed.check(contents, flags)
        except BuildError as error:
            return error
        return None


def _feature_sets(package: Package, configured: list[str]) -> Iterator[_Flags]:
    yield ()
    named = [each for each in package.features if each != "default"]
    if named:
        yield from (("--no-default-features",), ("--all-features",))
    if own := [each for each in configured if each in named]:
        yield (f"--features={','.join(own)}",)
    for feature in named[:_MOST_SINGLE_FEATURES] if len(named) > 1 else ():
        yield "--no-default-features", f"--features={feature}"
