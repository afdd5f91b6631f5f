"""`stretto contract`: from its arguments to its report."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from stretto.engine.contraction import einsum
from stretto.engine.contraction.network import Network, NetworkError
from stretto.engine.contraction.network_file import read_network
from stretto.engine.contraction.records import ContractOptions
from stretto.engine.contraction.stage import Contracting
from stretto.engine.contraction.workplace import Workplace
from stretto.engine.errors import StrettoError, UsageError
from stretto.engine.files import printable
from stretto.engine.report.records import ContractReport


class ContractCommand:
    """Making it checks every input."""

    def __init__(self, network: str, shapes: Sequence[Sequence[int]], options: ContractOptions) -> None:
        self.network, self.shapes, self.options = network, [list(shape) for shape in shapes], options
        with _as_usage_errors():
            self._contracting = Contracting(self._read(), options, printable(network))

    def run(self, workplace: Workplace) -> ContractReport:
        try:
            with _as_usage_errors():
                self._contracting.run(workplace)
        except StrettoError as error:
            raise error.with_report(self._report()) from error.__cause__
        return self._report()

    def _read(self) -> Network:
        if self.shapes or (re.search("->|,", self.network) and not re.search(r"[./]", self.network)):
            return einsum.network_of(self.network, self.shapes)
        return read_network(Path(self.network))

    def _report(self) -> ContractReport:
        return ContractReport(**vars(self._contracting.plan), warnings=self._contracting.warnings)


@contextmanager
def _as_usage_errors() -> Iterator[None]:
    try:
        yield
    except NetworkError as error:
        raise UsageError(f"{str(error)[0].upper()}{str(error)[1:]}") from error
