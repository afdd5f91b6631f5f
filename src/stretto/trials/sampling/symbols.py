"""Turns addresses into functions and lines, with a frame for each call that was inlined."""

import os
import re
import struct
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from stretto.base import processes
from stretto.base.errors import StrettoError
from stretto.base.processes import Command

_LOADED_SEGMENT = 1
_PLACE = re.compile(r"(?!\?\?:)(.+):(?:(\d+)|\?)")


class Frame(NamedTuple):
    function: str
    file: str = ""
    line: int = 0
    """0 for an instruction that the compiler made of several lines."""


def frames_at(program: Path, offsets: Collection[int]) -> dict[int, tuple[Frame, ...]]:
    """By the offset in its file. The innermost comes first."""
    segments = _segments(program)
    addresses = {
        offset: offset - start + address
        for offset in offsets
        for start, address, size in segments
        if start <= offset < start + size
    }
    words = ["addr2line", "--addresses", "--functions", "--inlines", "--demangle", f"--exe={program}"]
    asked = "".join(f"{each:#x}\n" for each in addresses.values()).encode()
    done = processes.run(Command(words, program.parent, stdin=asked, how_to_get="Install binutils."))
    if not done.has_succeeded:
        raise StrettoError(f"`addr2line` cannot read the program. Install a newer binutils. It says: {done.said}")
    answers = re.split(r"(?m)^0x[0-9a-f]+\n", os.fsdecode(done.stdout))[1:]
    return {offset: _frames_in(answer.splitlines()) for offset, answer in zip(addresses, answers, strict=True)}


def _frames_in(lines: list[str]) -> tuple[Frame, ...]:
    places = map(_PLACE.match, lines[1::2])
    return tuple(
        Frame(name, os.path.normpath(place[1]), int(place[2] or 0)) if place else Frame(name)
        for name, place in zip(lines[::2], places, strict=True)
    )


def _segments(program: Path) -> list[tuple[int, int, int]]:
    """The offset, address and size of each that a 64-bit ELF file loads."""
    with program.open("rb") as stream:
        table, entry_bytes, count = struct.unpack("32xQ14xHH", stream.read(58))
        stream.seek(table)
        entries = [struct.unpack_from("I4xQQ8xQ", stream.read(entry_bytes)) for _ in range(count)]
    return [(start, address, size) for kind, start, address, size in entries if kind == _LOADED_SEGMENT]
