"""Runs the workloads on the instrumented program, and reads what it noted."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from stretto.side_by_side import values
from stretto.side_by_side.serving import LOG_VARIABLE
from stretto.side_by_side.values import Value
from stretto.trials.testbed import Build, Testbed

_MOST_CALLS, _MOST_BYTES = 400, 2**19


class Recorded(NamedTuple):
    arguments: list[Value]
    is_whole: bool


@dataclass
class Log:
    marks: set[int] = field(default_factory=set)
    calls: dict[int, list[Recorded]] = field(default_factory=lambda: defaultdict(list))
    """By the function's number."""

    def take(self, path: Path) -> None:
        """An even sample of each function's calls, of a bounded size. The file is left empty."""
        lines: dict[bytes, list[bytes]] = defaultdict(list)
        for line in dict.fromkeys(path.read_bytes().split(b"\n")[:-1]):
            number, _, rest = line.partition(b" ")
            if rest:
                lines[number].append(rest)
            else:
                self.marks.add(int(number))
        path.write_bytes(b"")
        for number, own in lines.items():
            for line in own[:: max(1, len(own) // _MOST_CALLS, sum(map(len, own)) // _MOST_BYTES)]:
                with suppress(ValueError):  # a workload that was stopped may leave half a line
                    self.calls[int(number)].append(Recorded(values.read(line[2:]).fields, line[:1] == b"1"))


def record_workloads(testbed: Testbed, build: Build, seconds: float) -> Log:
    log = Log()
    (path := testbed.new_output() / "log").touch()
    for workload in testbed.workloads:
        testbed.run(build, workload, seconds, {LOG_VARIABLE: str(path)})
    log.take(path)
    return log
