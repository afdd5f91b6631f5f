"""Tells one installation of Stretto from another. Two from a git URL may have one version number and differ."""

from functools import cache
from pathlib import Path

from stretto._version import __version__
from stretto.base.files import digest, hashed


@cache
def identity() -> str:
    sources = sorted(digest(each.read_bytes()) for each in Path(__file__).parents[1].rglob("*.py"))
    return f"{__version__} (sources {hashed(sources)[:8]})"
