"""Stretto's public Python API. Everything in its subpackages is private."""

from stretto._version import __version__
from stretto.engine.routing.selector import Backend, BackendSelector, OpComplexity

__all__ = ["Backend", "BackendSelector", "OpComplexity", "__version__"]
