"""Applies the sizes that a project's config gives."""

import math
from pathlib import PurePosixPath

from stretto.engine.patterns import Shape
from stretto.engine.project.config import Hint
from stretto.engine.scan.targets import Target, by_importance


def apply_hints(targets: list[Target], hints: list[Hint]) -> list[str]:
    """Later hints win over earlier ones, and all over the code. Gives warnings."""
    warnings = []
    for number, hint in enumerate(hints, start=1):
        matching = [target for target in targets if _matches(hint, target)]
        fitting = [(target, shape) for target in matching if (shape := _shape(hint, target)) or not hint.shape]
        for target, shape in fitting:
            if shape is not None:
                target.set_size(shape, "hint")
            target.calls = hint.calls or target.calls
            target.on_device = tuple(hint.on_device) or target.on_device
        if not matching:
            warnings.append(f"Hint {number} in batuta.toml matches no target. `stretto scan` lists them.")
        elif not fitting:
            pattern = matching[0].pattern
            warnings.append(
                f"Hint {number} in batuta.toml is ignored: the shape of a {pattern} has {pattern.dimensions} numbers."
            )
    if hints:
        targets.sort(key=by_importance)
    return warnings


def _matches(hint: Hint, target: Target) -> bool:
    wanted = PurePosixPath((hint.file or "").replace("\\", "/")).parts
    is_in_file = not wanted or PurePosixPath(target.file).parts[-len(wanted) :] == wanted
    return hint.function in (None, target.function) and hint.line in (None, target.line) and is_in_file


def _shape(hint: Hint, target: Target) -> Shape | None:
    pattern = target.pattern
    if hint.shape is None:
        return pattern.typical_shape(hint.elements) if hint.elements else None
    if pattern.dimensions == 1:
        return (math.prod(hint.shape),)
    return tuple(hint.shape) if len(hint.shape) == pattern.dimensions else None
