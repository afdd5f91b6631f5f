"""The process in which one repository of a batch goes through its phases.

It prints each stage as it begins, and as a number any seconds that it has waited for its turn.
"""

import json
import os
import sys
from pathlib import Path

from pydantic import TypeAdapter

from stretto.engine import progress, stopping, timing_lock
from stretto.engine.children import when_parent_lets_go
from stretto.engine.errors import StrettoError
from stretto.engine.measure import host
from stretto.engine.pipeline.running import DIRECT, Pipeline
from stretto.engine.project.holding import described
from stretto.engine.project.settings import RunOptions
from stretto.engine.report.records import RunReport, to_json


def main() -> None:
    if not (line := sys.stdin.readline()):
        return
    folder, options, origin, report_path = json.loads(line)
    stopping.treat_signals_as_interrupts()
    when_parent_lets_go(stopping.interrupt)
    timing_lock.share_host(lambda seconds: os.write(1, b"%f\n" % seconds))
    report = RunReport(host=host.name())
    try:
        pipeline = Pipeline(Path(folder), TypeAdapter(RunOptions).validate_python(options), origin=origin)
        report = pipeline.report
        with progress.listening(progress.announcing(lambda stage: print(stage, flush=True))):
            pipeline.run(DIRECT)
    except Exception as error:
        cause = described(error) if isinstance(error, StrettoError) else f"{type(error).__name__}: {described(error)}"
        report.status, report.error = "failed", cause
    Path(report_path).write_bytes(to_json(report))


if __name__ == "__main__":
    main()
