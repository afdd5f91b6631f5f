"""A target's cells, as both the terminal and the Prefect UI show them."""

from collections import Counter
from collections.abc import Sequence

from stretto.engine.measure.timings import Expert
from stretto.engine.routing.router import RoutedTarget
from stretto.engine.routing.selector import Backend
from stretto.engine.scan.targets import Target
from stretto.engine.units import counted, duration


def place(target: Target) -> str:
    return f"{target.file}:{target.line}"


def kernel(target: Target) -> str:
    return " ".join(filter(None, (target.pattern, target.element_type, "call" if target.form == "call" else "")))


def size(target: Target) -> str:
    if target.shape is None:
        return "size unknown"
    dimensions = "\N{MULTIPLICATION SIGN}".join(f"{extent:,}" for extent in target.shape)
    return dimensions if target.calls == 1 else f"{dimensions}, {target.calls:,} calls"


def time(target: RoutedTarget) -> str:
    """The selected backend's time for one call and its gain over scalar code. `~` marks an estimate."""
    costs = {cost.expert.value: cost for cost in target.timings}
    own, scalar = costs.get(target.selected.value), costs.get(Expert.SCALAR.value)
    if own is None and target.selected is Backend.SIMD:
        own = costs.get(Expert.NUMPY.value)
    if own is None:
        return ""
    text = ("" if own.source == "measured" else "~") + duration(own.seconds)
    if scalar is None or scalar is own:
        return text
    return f"{text}, {'' if scalar.source == own.source == 'measured' else '~'}{scalar.seconds / own.seconds:,.1f}x"


def headline(targets: Sequence[Target], files: int) -> str:
    found = f"{counted(len(targets), 'target')} in {counted(files, 'file')}"
    tally = Counter(target.selected if isinstance(target, RoutedTarget) else target.pattern for target in targets)
    return found + (": " + ", ".join(f"{count:,} {name}" for name, count in tally.most_common()) if tally else "")
