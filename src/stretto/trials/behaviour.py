"""What a run did, in a form that two versions of a program must share."""

import json
import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import zip_longest

from stretto.base.files import is_text
from stretto.model.config import OutputKind
from stretto.model.tolerance import Tolerance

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

    def difference(self, other: "Behaviour", tolerance: Tolerance | None = None) -> str | None:
        """The first way in which the other differs from this, in words."""
        if self.status != other.status:
            return f"it {described_status(other.status)}, where it {described_status(self.status)}"
        for name, expected, found in self._unequal_outputs(other):
            if expected is None or found is None:
                return f"{name} is {'missing' if found is None else 'new'}"
            if tolerance is None:
                return f"{name} {_first_difference(expected, found)}"
            error, line = tolerance.largest_error(expected, found)
            if error > tolerance.relative:
                excess = f", an error of {error:.1e} against a tolerance of {tolerance.relative:g}"
                return f"{name} {_first_difference(expected, found, line)}{excess * math.isfinite(error)}"
        return None

    def largest_error(self, other: "Behaviour", tolerance: Tolerance) -> float:
        """Of one that has no `difference`."""
        unequal = self._unequal_outputs(other)
        return max((tolerance.largest_error(old or b"", new or b"")[0] for _, old, new in unequal), default=0.0)

    def with_lines_sorted(self, kinds: Collection[OutputKind]) -> "Behaviour":
        return replace(
            self,
            stdout=_sorted(self.stdout) if "stdout" in kinds else self.stdout,
            stderr=_sorted(self.stderr) if "stderr" in kinds else self.stderr,
            files={name: own and _sorted(own) for name, own in self.files.items()} if "files" in kinds else self.files,
        )

    def key_for_order(self, other: "Behaviour", declared: Collection[OutputKind]) -> str | None:
        """The line of config that makes the two equal, if they differ only in the order of their lines."""
        pairs: dict[OutputKind, tuple[object, object]] = {
            "stdout": (self.stdout, other.stdout),
            "stderr": (self.stderr, other.stderr),
            "files": (self.files, other.files),
        }
        kinds = [kind for kind, (own, others) in pairs.items() if own != others or kind in declared]
        if self.with_lines_sorted(kinds) != other.with_lines_sorted(kinds):
            return None
        has_steady_output = any(own for kind, (own, _) in pairs.items() if kind not in kinds)
        return f"any_order = {json.dumps(kinds if has_steady_output else True)}"

    def _unequal_outputs(self, other: "Behaviour") -> list[tuple[str, bytes | None, bytes | None]]:
        files = [
            (f"`{name}`", self.files.get(name), other.files.get(name)) for name in sorted(self.files | other.files)
        ]
        outputs = [("stdout", self.stdout, other.stdout), ("stderr", self.stderr, other.stderr), *files]
        return [(name, expected, found) for name, expected, found in outputs if expected != found]


def described_status(status: int) -> str:
    return f"ended with status {status}" if status >= 0 else f"was ended by signal {-status}"


def masked(output: bytes, patterns: Sequence[str]) -> bytes:
    output = _THREAD_NUMBER.sub(rb"\1\2", _PANIC_PLACE.sub(rb"\1\2\3", output)) if b"thread '" in output else output
    for pattern in patterns:
        output = re.sub(pattern, "...", output.decode(errors="surrogateescape"), flags=re.MULTILINE).encode(
            errors="surrogateescape"
        )
    return output


def _sorted(output: bytes) -> bytes:
    """What is no text has no lines."""
    if not is_text(output):
        return output
    lines = output.removesuffix(b"\n").split(b"\n")
    return b"\n".join(sorted(lines)) + b"\n" * output.endswith(b"\n")


def _first_difference(expected: bytes, found: bytes, from_line: int = 1) -> str:
    pairs = enumerate(zip_longest(BytesIO(expected), BytesIO(found), fillvalue=b""), 1)
    line, (old, new) = next((number, pair) for number, pair in pairs if pair[0] != pair[1] and number >= from_line)
    column = next(place for place, pair in enumerate(zip_longest(old, new)) if pair[0] != pair[1])
    start = max(0, column - _SHOWN_CHARACTERS // 2)
    old_text, new_text = (part[start : start + _SHOWN_CHARACTERS].decode(errors="replace") for part in (old, new))
    return f"has {new_text!r} in line {line}, where it had {old_text!r}"
