"""The same comparison for loops that are kept on the GPU. The stand-in for the driver runs their kernels."""

import os
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

from offloads import built, stand_in_driver
from regions import ON_THE_GPU, with_regions

from differential import campaign, execution, programs, sweeps
from stretto.kernels.regions import folds, nests, schedules, teams
from stretto.kernels.regions.shapes import UNSEEN, Shapes

THEMES = ("sweeps", "nests", "sweeps", "products", "sweeps", "rows", "sweeps", "lists", "sweeps", "chains")
# So that small inputs reach the forms that are for large ones.
_THRESHOLDS = {
    folds: {"_CHUNK": 2},
    nests: {"_MOST_FOLDED_BY_THE_HOST": 3, "_FEWEST_PARTS_OF_A_LAUNCH": 4, "_ENOUGH_THREADS": 5},
    schedules: {"_WITH_TILES": ((30, 3, 2), (0, 1, 3)), "_WITHOUT_TILES": ((6, 1, 1), (0, 1, 2))},
    teams: {"_ADDERS": 4, "_FETCHERS": 4, "_TILE": (2, 2), "_STRETCHES": (2,), "_FEWEST_TRIPS": 4, "_TRIPS_AT_ONCE": 2},
}


def run_seeds(seeds: range, folder: Path, count: int = 120, themes=THEMES) -> tuple[list[execution.Verdict], set[str]]:
    """With the marks of the regions that finished on the GPU."""
    built(folder, "fn main() {}", ON_THE_GPU)
    libraries = folder / "target/release/deps"
    flags = [f"-L{libraries}", f"--extern=cudarc={next(libraries.glob('libcudarc-*.rlib'))}"]
    variables = stand_in_driver(folder) | {"STRETTO_GPU": "always", "STRETTO_TELEMETRY": str(folder / "lines")}
    verdicts = []
    for seed in seeds:
        with ExitStack() as patches:
            for module, values in _THRESHOLDS.items():
                patches.enter_context(mock.patch.multiple(module, **values))
            numbers = range(seed * 1000, seed * 1000 + count)
            pairs = [pair for each in numbers if (pair := _pair(each, themes[each % len(themes)]))]
        with mock.patch.dict(os.environ, variables):
            verdicts += execution.verdicts(
                pairs, seed * execution.INPUTS, checks_overflow=False, is_relaxed=False, flags=flags
            )
    return verdicts, {line.split('"mark":"')[1].split('"')[0] for line in (folder / "lines").read_text().splitlines()}


def _pair(seed: int, theme: str) -> execution.Pair | None:
    prelude = campaign.PRELUDE.decode()
    original = programs.program(seed, theme)
    shapes = Shapes(sweeps.RAGGED, frozenset(sweeps.RAGGED)) if theme == "sweeps" else UNSEEN
    text = with_regions(prelude + original, lambda name: name == "subject", shapes_of=lambda _: shapes)[0].removeprefix(
        prelude
    )
    # Each input is a run of its own, and every fourth program takes the threads.
    text = text.replace("!prices.has_failed.load(Ordering::Relaxed)", "true").replace('new("subject"', f'new("{seed}"')
    text = text.replace(
        '"always" => Some(Side::Gpu)', f'"always" => Some(Side::{"Gpu" if seed % 8 > 1 else "Threads"})'
    )
    return execution.Pair(f"program({seed}, {theme!r})", original, text) if text != original else None
