"""A profile in speedscope's file format, with every frame."""

import json

from stretto._version import __version__
from stretto.base.files import printable
from stretto.trials.sampling.stacks import Stacks


def profile_file(name: str, stacks: Stacks) -> bytes:
    """A sample weighs its part of the processor time of one pass over the workloads."""
    numbers: dict[tuple[str, str], int] = {}
    samples = [[numbers.setdefault((each.function, each.file), len(numbers)) for each in own] for own in stacks.counts]
    total = stacks.counts.total()
    profile = {
        "type": "sampled",
        "name": name,
        "unit": "seconds",
        "startValue": 0,
        "endValue": stacks.cpu_seconds,
        "samples": samples,
        "weights": [stacks.cpu_seconds * count / total for count in stacks.counts.values()],
    }
    document = {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": f"stretto@{__version__}",
        "name": name,
        "shared": {"frames": [{"name": printable(function), "file": printable(file)} for function, file in numbers]},
        "profiles": [profile],
    }
    return json.dumps(document).encode()
