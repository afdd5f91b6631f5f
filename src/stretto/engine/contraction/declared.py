"""The networks that a project's config declares."""

from dataclasses import fields
from pathlib import Path

from stretto.engine.contraction import einsum
from stretto.engine.contraction.network import NetworkError
from stretto.engine.contraction.network_file import read_network
from stretto.engine.contraction.records import ContractOptions
from stretto.engine.contraction.stage import Contracting
from stretto.engine.contraction.workplace import ThisMachine, Workplace
from stretto.engine.documents import read_toml
from stretto.engine.errors import UsageError
from stretto.engine.project.config import NetworkConfig


class Declared:
    """Making it checks them all."""

    def __init__(self, config: Path, networks: list[NetworkConfig], *, enable_gpu: bool, may_time: bool) -> None:
        self._config, self.runs = config, list[Contracting]()
        for number, own in enumerate(networks):
            given = {each.name: getattr(own, each.name) for each in fields(ContractOptions) if hasattr(own, each.name)}
            given |= {"tune": own.tune and may_time, "enable_gpu": None if own.gpu_memory else enable_gpu}
            try:
                network = (
                    read_network(config.parent / own.file)
                    if own.file
                    else einsum.network_of(own.einsum or "", own.shapes or ())
                )
                self.runs.append(Contracting(network, ContractOptions(**given), own.name or own.file or own.einsum))
            except NetworkError as error:
                raise self._complaint(number, error) from error

    def plan(self, workplace: Workplace | None) -> list[str]:
        """Gives warnings."""
        for number, run in enumerate(self.runs):
            try:
                run.run(workplace or ThisMachine())
            except NetworkError as error:
                raise self._complaint(number, error) from error
        return [f"{run.plan.name}: {warning}" for run in self.runs for warning in run.warnings]

    def _complaint(self, number: int, error: NetworkError) -> UsageError:
        document, keys = read_toml(self._config), ("stretto", "networks", number)
        first_key = next(iter(document.get(*keys[:2])[number]))
        return UsageError(document.complaint((*keys, first_key), f"network {number + 1}: {error.problem}", error.mend))
