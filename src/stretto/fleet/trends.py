"""What earlier batches with the same folder found for each project."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from stretto.base.errors import StrettoError
from stretto.base.files import write_atomically
from stretto.base.stored import dump_record, read_record
from stretto.model.fleet import BatchHistory
from stretto.model.reports import BatchReport
from stretto.report.nights import night_of

_FILE = "batch-history.json"
_MOST_NIGHTS = 30
# A project that one batch left out, or did not get to, may be back in the next.
_FORGOTTEN_AFTER = timedelta(days=90)


def with_earlier_nights(report: BatchReport, folder: Path) -> BatchReport:
    """Also puts this batch on record, for the next."""
    at = report.started_at
    assert at is not None
    try:
        stored = read_record(folder / _FILE, BatchHistory, "The trends start afresh.", may_be_absent=True).projects
    except StrettoError as error:
        report, stored = report.warned([str(error)]), {}
    oldest = at - _FORGOTTEN_AFTER
    kept = {path: nights for path, nights in stored.items() if nights and nights[-1].at > oldest}
    projects = [replace(each, earlier=stored.get(each.path, [])) for each in report.projects]
    kept |= {each.path: [*each.earlier, night_of(each, at)][-_MOST_NIGHTS:] for each in projects}
    write_atomically(folder / _FILE, dump_record(BatchHistory(projects=kept)), is_private=True)
    return replace(report, projects=projects)
