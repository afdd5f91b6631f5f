"""`stretto compare` as a Prefect flow."""

from pathlib import Path

from prefect import flow

from stretto._version import __version__
from stretto.flows import compare_order, naming, outcomes
from stretto.model.comparison import CompareOptions, CompareReport
from stretto.phases.compare.job import open_job
from stretto.tasks.in_flow import FlowExecutor


@flow(name="stretto-compare", flow_run_name=naming.for_project, version=__version__, persist_result=False)
@outcomes.told(outcomes.by_its_report)
def compare(project: str, options: CompareOptions) -> CompareReport:
    """Judge the working tree against a commit, or a patch against it. The run fails where the command exits with 1."""
    return compare_order.compare(open_job(Path(project), options), FlowExecutor()).require_ok()
