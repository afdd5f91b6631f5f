"""The two samplers. Each has a build write its samples into a folder, and reads them back."""

import os
import re
import shlex
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

from stretto.base import processes
from stretto.base.errors import StrettoError
from stretto.base.folders import scratch_folder
from stretto.base.processes import CannotStartError, Command
from stretto.cargo import configs
from stretto.model.diagnosis import SamplerName
from stretto.trials.runner import Run
from stretto.trials.testbed import Build, Testbed
from stretto.trials.workloads import Workload

SOURCE = Path(__file__).with_name("sampler.rs")
_MAPPING = re.compile(rb"^(\w+)-(\w+) ..x. (\w+) \S+ \S+ +(.*)$", re.MULTILINE)
_PERF_FRAME = re.compile(rb"^\s+([0-9a-f]+) \((.*)\)$", re.MULTILINE)
_PERF_RECORD = ("perf", "record", "--quiet", "--no-buildid", "--no-buildid-cache", "--no-bpf-event")
_FIRST_OF_KERNEL = 2**63


class Address(NamedTuple):
    file: str
    offset: int


class Sample(NamedTuple):
    thread: int
    stack: tuple[Address, ...]
    """The innermost first."""


class Sampler(Protocol):
    name: SamplerName

    def rustc_flags(self, testbed: Testbed) -> list[str]: ...

    def run(self, testbed: Testbed, build: Build, workload: Workload, folder: Path, hertz: int) -> Run: ...

    def read(self, file: Path) -> Iterator[Sample]:
        """Each process writes a file."""


class Builtin:
    name: SamplerName = "builtin"

    def rustc_flags(self, testbed: Testbed) -> list[str]:
        flags = ["--edition=2018", "--crate-type=lib", "--emit=obj", "-O", "-Cpanic=abort", "-o"]
        folder, compiled = testbed.sandbox.inside(testbed.folder), testbed.scratch / "sampler.o"
        words = [configs.compiler_in(folder), *flags, str(compiled), str(SOURCE)]
        if not (done := processes.run(Command(words, folder, {**os.environ, **testbed.variables}))).has_succeeded:
            raise StrettoError(f"The sampler does not compile. Run `rustup update`. The compiler says:\n{done.said}")
        return [f"-Clink-arg={compiled}"]

    def run(self, testbed: Testbed, build: Build, workload: Workload, folder: Path, hertz: int) -> Run:
        variables = {"STRETTO_SAMPLES": str(folder), "STRETTO_SAMPLE_MICROSECONDS": str(10**6 // hertz)}
        return testbed.run(build, workload, environment=variables)

    def read(self, file: Path) -> Iterator[Sample]:
        listed, _, written = file.read_bytes().partition(b"\0")
        mappings = [
            (int(a, 16), int(b, 16), int(c, 16), os.fsdecode(name)) for a, b, c, name in _MAPPING.findall(listed)
        ]

        @cache
        def placed(address: int) -> Address:
            found = (Address(name, address - low + at) for low, high, at, name in mappings if low <= address < high)
            return next(found, Address("unknown", 0))

        words, place = struct.unpack_from(f"{len(written) // 8}Q", written), 0
        while place + 1 < len(words):
            thread, depth = words[place : place + 2]
            yield Sample(thread, tuple(map(placed, words[place + 2 : place + 2 + depth])))
            place += 2 + depth


class Perf:
    name: SamplerName = "perf"

    def rustc_flags(self, testbed: Testbed) -> list[str]:
        return []

    def run(self, testbed: Testbed, build: Build, workload: Workload, folder: Path, hertz: int) -> Run:
        # Frame pointers would lose the caller of `malloc` and `memcpy`, which is the line that matters.
        record = [*_PERF_RECORD, "--event=cpu-clock", f"--freq={hertz}", "--call-graph=dwarf,16384"]
        output, under_perf = f'--output={shlex.quote(str(folder))}/"$$"', []
        for each in build.executables[workload]:
            script = each.path.with_name(f"{each.path.name}-under-perf")
            text = f'#!/bin/sh\nexec {shlex.join(record)} {output} -- {shlex.quote(str(each.path))} "$@"\n'
            script.write_bytes(os.fsencode(text))
            script.chmod(0o700)
            under_perf.append(replace(each, path=script))
        return testbed.run(replace(build, executables={workload: under_perf}), workload)

    def read(self, file: Path) -> Iterator[Sample]:
        words = ["perf", "script", f"--input={file}", "--fields=tid,ip,dso", "--no-inline"]
        # It would ask the servers that this names for the libraries' debug information.
        done = processes.run(Command(words, file.parent, {**os.environ, "DEBUGINFOD_URLS": ""}))
        for block in filter(bytes.strip, done.stdout.split(b"\n\n")):
            thread, _, frames = block.lstrip().partition(b"\n")
            stack = (Address(os.fsdecode(name), int(offset, 16)) for offset, name in _PERF_FRAME.findall(frames))
            yield Sample(int(thread.split()[0]), tuple(each for each in stack if each.offset < _FIRST_OF_KERNEL))


def why_no_perf() -> str | None:
    """It has to see into the kernel, or the time of system calls and page faults would be missing."""
    with scratch_folder() as scratch:
        words = [*_PERF_RECORD, "--event=cpu-clock:k", "--call-graph=dwarf", "--output=trial", "--", "true"]
        try:
            done = processes.run(Command(words, scratch, timeout_seconds=20))
        except CannotStartError:
            return "`perf` is not installed"
    return None if done.has_succeeded else "`perf` may not sample the kernel here (see kernel.perf_event_paranoid)"


def chosen(name: SamplerName | None) -> Sampler:
    if name == "builtin":
        return Builtin()
    if (obstacle := why_no_perf()) and name == "perf":
        raise StrettoError(f"{obstacle}. Leave out --sampler, and Stretto's own is used.")
    return Builtin() if obstacle else Perf()
