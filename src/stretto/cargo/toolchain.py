"""What the compiler that Cargo uses in a folder says about itself and about processors."""

import os
import re
import shutil
from functools import cached_property
from pathlib import Path

from stretto.base import processes
from stretto.base.errors import StrettoError, UsageError
from stretto.base.processes import Command
from stretto.cargo.configs import compiler_in, named_targets, table_for

# With AVX-512 and without. Each runs on far more machines than a single model does.
_LEVELS = ("x86-64-v4", "x86-64-v3")
_TELLING = ("avx512f", "avx2", "sse4.2", "sve")


class Toolchain:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @property
    def host(self) -> str:
        return self.facts["host"]

    @property
    def target(self) -> str:
        """What Stretto builds for."""
        return table_for(self._named_target or self.host)

    @property
    def target_flags(self) -> list[str]:
        return [f"--target={self._named_target}"] if self._named_target else []

    @cached_property
    def _named_target(self) -> str | None:
        """Of several, the one that is likeliest to run here."""
        named = [self.host if each == "host-tuple" else each for each in named_targets(self._folder)]
        return max(named, key=lambda each: (each == self.host, self._is_for_this_machine(each)), default=None)

    @property
    def is_foreign(self) -> bool:
        return not self._is_for_this_machine(self.target)

    def _is_for_this_machine(self, target: str) -> bool:
        """Another C library will do, as with musl."""
        return target.split("-")[:3] == self.host.split("-")[:3]

    @property
    def version(self) -> str:
        """What is built with one can be linked only with what is built with the same."""
        return " ".join([str(self.facts.get("release")), str(self.facts.get("commit-hash")), *self.target_flags])

    def variables_for_copy(self) -> dict[str, str]:
        """`rustup override set` goes by the folder's path, and so would not hold in a copy."""
        if shutil.which("rustup") is None:
            return {}
        said = processes.run(Command(["rustup", "show", "active-toolchain"], self._folder)).stdout
        return {"RUSTUP_TOOLCHAIN": os.fsdecode(said.split()[0])} if b"directory override" in said else {}

    def conditions(self) -> set[str]:
        """Such as `unix` and `target_os="linux"`."""
        return set(self.ask("--print=cfg", *self.target_flags).splitlines())

    def levels_up_to(self, target_cpu: str) -> list[str]:
        """It, and the highest standard level below it. Raises `UsageError` if this machine cannot run its code."""
        if self.is_foreign:
            problem = f"Cargo builds for {self.target} (`build.target`), which this machine cannot time"
            raise UsageError(f"--target-cpu: {problem}. Set CARGO_BUILD_TARGET={self.host}, or leave the flag out.")
        known = re.findall(r"^ +(\S+)", self.ask("--print=target-cpus"), re.MULTILINE)
        if target_cpu not in known:
            raise UsageError(
                f"rustc knows no processor `{target_cpu}`. Write `native`, or one from `rustc --print target-cpus`."
            )
        wanted = self._features(target_cpu)
        if missing := sorted(wanted - self._features("native")):
            raise UsageError(
                f"This machine cannot run code for `{target_cpu}`, as it lacks {missing[0]}, and so cannot time it. "
                "Tune on a machine that can, or name a lower level."
            )
        lower = [level for level in _LEVELS if level in known and self._features(level) < wanted]
        return [target_cpu, *lower[:1]]

    def features_beyond_baseline(self, target_cpu: str) -> list[str]:
        """Those that a processor needs for this code, and not for a portable build. The best known come first."""
        usual = set(re.findall(r'target_feature="(.*)"', self.ask("--print=cfg")))
        return sorted(self._features(target_cpu) - usual, key=lambda each: (each not in _TELLING, len(each), each))

    @cached_property
    def facts(self) -> dict[str, str]:
        return dict(re.findall(r"^([\w -]+): (.*)$", self.ask("-vV"), re.MULTILINE))

    def _features(self, target_cpu: str) -> set[str]:
        return set(re.findall(r'target_feature="(.*)"', self.ask("--print=cfg", f"-Ctarget-cpu={target_cpu}")))

    def ask(self, *arguments: str) -> str:
        words = [compiler_in(self._folder), *arguments]
        if not (done := processes.run(Command(words, self._folder))).has_succeeded:
            raise StrettoError(f"`{' '.join(words)}` failed:\n{done.said}")
        return done.stdout.decode(errors="replace")
