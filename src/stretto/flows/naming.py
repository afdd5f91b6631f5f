"""Names flow runs for what they work on."""

import re
from pathlib import PurePath

from prefect.runtime import flow_run


def safe(name: str) -> str:
    """A run's name is a format string to Prefect, and some characters are refused in it."""
    return re.sub(r"[^\w .-]", "_", name) or "project"


def for_project() -> str:
    return safe(PurePath(flow_run.parameters["project"]).name)


def for_network() -> str:
    return safe(PurePath(flow_run.parameters["network"]).stem)[:60]


def for_fleet() -> str:
    places, fleet = flow_run.parameters.get("projects") or [], flow_run.parameters.get("fleet")
    first = PurePath(fleet).stem if fleet else PurePath(places[0].partition("?")[0]).name if places else "fleet"
    return safe(first if fleet or len(places) < 2 else f"{first} and {len(places) - 1} more")
