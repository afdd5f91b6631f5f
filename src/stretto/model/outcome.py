"""What every report starts with: its version, and whether the command succeeded."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from stretto._version import __version__
from stretto.base.errors import StrettoError


@dataclass(frozen=True, kw_only=True)
class Outcome:
    schema: Literal[1] = 1
    stretto: str = __version__
    status: Literal["ok", "failed"] = "ok"
    error: str | None = None
    warnings: list[str] = field(default_factory=list)

    def warned(self, warnings: Iterable[str]) -> Self:
        return replace(self, warnings=list(dict.fromkeys([*self.warnings, *warnings])))

    def failed(self, error: str) -> Self:
        return replace(self, status="failed", error=error)

    def require_ok(self) -> Self:
        if self.error is not None:
            raise StrettoError(self.error).with_report(self)
        return self

    def added_to(self, _: Self) -> Self:
        """A stage that is given the report so far may give the next one."""
        return self
