"""The planning and tuning of one contraction as a Prefect flow."""

from prefect import flow

from stretto._version import __version__
from stretto.engine.contraction.command import ContractCommand
from stretto.engine.contraction.records import ContractOptions
from stretto.engine.report.records import ContractReport
from stretto.flows import naming
from stretto.flows.workers import Workers
from stretto.tasks import publishing


@flow(name="stretto-contract", flow_run_name=naming.for_network, version=__version__, persist_result=False)
def contract(network: str, shapes: list[list[int]], options: ContractOptions) -> ContractReport:
    """Plan a network file, or an einsum equation with shapes. With `tune`, time the finalists and check the fastest."""
    with publishing.logging_stages():
        report = ContractCommand(network, shapes, options).run(Workers())
    publishing.warnings(report.warnings)
    publishing.contraction(report)
    return report
