"""What the compiler that Cargo uses in a folder says about itself and about processors."""

import os
import re
from functools import cached_property
from pathlib import Path

from stretto.engine import processes
from stretto.engine.errors import StrettoError, UsageError
from stretto.engine.processes import Command

_SECONDS, _OUTPUT_BYTES = 600, 2**20
# With AVX-512 and without. Each runs on far more machines than a single model does.
_LEVELS = ("x86-64-v4", "x86-64-v3")


class Toolchain:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def host(self) -> str:
        return self._facts["host"]

    @cached_property
    def version(self) -> str:
        return f"{self._facts.get('release')} {self._facts.get('commit-hash')}"

    @cached_property
    def llvm_major(self) -> str:
        return self._facts.get("LLVM version", "unknown").partition(".")[0]

    @cached_property
    def tools_folder(self) -> Path:
        return Path(self._ask("--print=sysroot").strip(), "lib/rustlib", self.host, "bin")

    def variables_for_copy(self) -> dict[str, str]:
        """`rustup override set` goes by the folder's path, and so would not hold in a copy."""
        words = ["rustup", "show", "active-toolchain"]
        try:
            said = processes.run(Command(words, self._folder, os.environ, _SECONDS, _OUTPUT_BYTES)).stdout
        except OSError:
            return {}
        return {"RUSTUP_TOOLCHAIN": os.fsdecode(said.split()[0])} if b"directory override" in said else {}

    def conditions(self, *flags: str) -> set[str]:
        """Such as `unix` and `target_os="linux"`."""
        return set(self._ask("--print=cfg", *flags).splitlines())

    def levels_up_to(self, target_cpu: str) -> list[str]:
        """It, and the highest standard level below it. Raises `UsageError` if this machine cannot run its code."""
        known = re.findall(r"^ +(\S+)", self._ask("--print=target-cpus"), re.MULTILINE)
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

    @cached_property
    def _facts(self) -> dict[str, str]:
        return dict(re.findall(r"^([\w -]+): (.*)$", self._ask("-vV"), re.MULTILINE))

    def _features(self, target_cpu: str) -> set[str]:
        return set(re.findall(r'target_feature="(.*)"', self._ask("--print=cfg", f"-Ctarget-cpu={target_cpu}")))

    def _ask(self, *arguments: str) -> str:
        program = os.environ.get("RUSTC") or "rustc"
        try:
            done = processes.run(Command([program, *arguments], self._folder, os.environ, _SECONDS, _OUTPUT_BYTES))
        except OSError as error:
            raise StrettoError(
                f"Cannot run `{program}`: {error.strerror}. Install Rust, and put it on PATH."
            ) from error
        if done.status != 0:
            raise StrettoError(f"`{program} {' '.join(arguments)}` failed:\n{done.stderr.decode(errors='replace')}")
        return done.stdout.decode(errors="replace")
