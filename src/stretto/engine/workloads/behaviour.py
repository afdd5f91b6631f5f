"""What a run did, in a form that two versions of a program must share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

# An edit moves lines, and the thread's number is new in every process. The file and the message still count.
_PANIC_PLACE = re.compile(rb"(thread '[^\n]*')(?: \(\d+\))?( panicked at [^\n]*?):\d+:\d+(:?\n)")
_THREAD_NUMBER = re.compile(rb"(thread '[^\n]*') \(\d+\)( has overflowed)")
_SHOWN_CHARACTERS = 60


@dataclass(frozen=True)
class Behaviour:
    status: int
    stdout: bytes
    stderr: bytes
    files: dict[str, bytes | None]
    """By path. None is a file that is missing."""

    def difference(self, other: "Behaviour") -> str | None:
        """The first way in which the other differs from this, in words."""
        if self.status != other.status:
            return f"it {described_status(other.status)}, where it {described_status(self.status)}"
        streams: dict[str, tuple[bytes | None, bytes | None]] = {
            "stdout": (self.stdout, other.stdout),
            "stderr": (self.stderr, other.stderr),
        }
        files = {
            f"`{name}`": (self.files.get(name), other.files.get(name)) for name in sorted(self.files | other.files)
        }
        for name, (expected, found) in (streams | files).items():
            if expected is None or found is None:
                if expected is not found:
                    return f"{name} is {'missing' if found is None else 'new'}"
            elif expected != found:
                return f"{name} {_first_difference(expected, found)}"
        return None


def described_status(status: int) -> str:
    return f"ended with status {status}" if status >= 0 else f"was ended by signal {-status}"


def masked(output: bytes, patterns: Sequence[str]) -> bytes:
    output = _THREAD_NUMBER.sub(rb"\1\2", _PANIC_PLACE.sub(rb"\1\2\3", output)) if b"thread '" in output else output
    for pattern in patterns:
        output = re.sub(pattern, "...", output.decode(errors="surrogateescape"), flags=re.MULTILINE).encode(
            errors="surrogateescape"
        )
    return output


def _first_difference(expected: bytes, found: bytes) -> str:
    pairs = enumerate(
        zip_longest(expected.splitlines(keepends=True), found.splitlines(keepends=True), fillvalue=b""), 1
    )
    line, (old, new) = next((number, pair) for number, pair in pairs if pair[0] != pair[1])
    column = next(place for place, pair in enumerate(zip_longest(old, new)) if pair[0] != pair[1])
    start = max(0, column - _SHOWN_CHARACTERS // 2)
    old_text, new_text = (part[start : start + _SHOWN_CHARACTERS].decode(errors="replace") for part in (old, new))
    return f"has {new_text!r} in line {line}, where it had {old_text!r}"
