"""`--dry-run` for the whole pipeline: each phase needs what the last one wrote, so they all run on a copy."""

from pathlib import Path

from pydantic import TypeAdapter

from stretto.engine.errors import StrettoError
from stretto.engine.files import printable
from stretto.engine.fleet import parcels
from stretto.engine.fleet.parcels import Parcel, Returned
from stretto.engine.folders import scratch_folder
from stretto.engine.pipeline.running import Phases, Pipeline
from stretto.engine.project import changes
from stretto.engine.project.contents import is_own
from stretto.engine.project.layout import Project
from stretto.engine.project.settings import RunOptions
from stretto.engine.report.records import RunReport, to_json


def run_or_rehearse(folder: Path, options: RunOptions, phases: Phases) -> RunReport:
    pipeline = Pipeline(folder, options)
    if not options.dry_run:
        return pipeline.run(phases)
    parcel = Parcel(pipeline.project, options)
    with scratch_folder() as scratch:
        base = scratch / "mirror"
        copy = Pipeline(*parcel.unpack(base))
        try:
            report = _at_home(copy.run(phases), base)
        except StrettoError as error:
            message = parcels.as_at_home(printable(error).encode(), base).decode()
            raise type(error)(message).with_report(_at_home(copy.report, base)) from error
        report.patch = patch_of(pipeline.project, parcel.changed_in(base))
    return report


def patch_of(project: Project, returned: Returned) -> str:
    """Of the user's files alone."""
    wanted = {path: each for path, each in returned.items() if not is_own(project.relative(path))}
    return changes.patch_of(parcels.as_changes(wanted), project.folder)


def _at_home(report: RunReport, base: Path) -> RunReport:
    return TypeAdapter(RunReport).validate_json(parcels.as_at_home(to_json(report), base))
