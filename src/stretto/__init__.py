"""Stretto's public Python API. Everything in its subpackages is private."""

from typing import TYPE_CHECKING

from stretto._version import __version__
from stretto.engine.routing.selector import Backend, BackendSelector, OpComplexity

if TYPE_CHECKING:
    from stretto.engine.contraction.api import ContractionPlan, plan_contraction

__all__ = ["Backend", "BackendSelector", "ContractionPlan", "OpComplexity", "__version__", "plan_contraction"]


def __getattr__(name: str) -> object:
    """The planner loads NumPy, which no command should wait for unless it needs it."""
    if name in ("ContractionPlan", "plan_contraction"):
        from stretto.engine.contraction import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
