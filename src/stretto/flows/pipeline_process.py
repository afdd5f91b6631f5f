"""The process in which one repository of a batch goes through its phases.

It sends the progress of each stage, any seconds that it has waited for its turn, and lastly its report.
"""

import platform
from multiprocessing.connection import Connection

from stretto.base import children, progress, stopping, timing_lock
from stretto.base.errors import StrettoError
from stretto.flows import order
from stretto.model.reports import RunReport, to_json
from stretto.phases.pipeline.running import Pipeline
from stretto.project.locking import described


def serve(parent: Connection) -> None:
    stopping.treat_signals_as_interrupts()
    folder, options, origin = children.request_from(parent, stopping.interrupt)
    timing_lock.share_host(parent.send)
    pipeline, cause = None, None
    try:
        pipeline = Pipeline(folder, options, origin=origin)
        with progress.listening(lambda *step: parent.send(step)):
            order.run_phases(pipeline, order.Phases())
    except Exception as error:
        cause = described(error) if isinstance(error, StrettoError) else f"{type(error).__name__}: {described(error)}"
    report = pipeline.report if pipeline else RunReport(host=platform.node())
    parent.send(to_json(report.failed(cause) if cause else report))
