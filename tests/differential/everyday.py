"""Programs as people write them: structs in modules, getters, traits, and types with their own `Clone` or `Drop`."""

import random
import re
from pathlib import Path

_DECLARATIONS, *_STATEMENTS = Path(__file__).with_suffix(".template").read_text(encoding="utf-8").split("// ----\n")
RESULTS = ("count", "line", "floats", "ints", "names", "work")


def program(dice: random.Random) -> tuple[str, str]:
    """The declarations and the body."""
    declarations = _DECLARATIONS.replace("EXTRA", dice.choice(("Quiet", "Quiet", "Quiet", "Counted", "Noisy")))
    statements = (f"{{ {each} }}" for each in dice.sample(_STATEMENTS, 4))
    body = "\n".join(["let mut book = Book::new(words, ks, groups);", *statements])
    return _chosen(dice, declarations), _chosen(dice, body)


def of_c(dice: random.Random) -> tuple[str, ...]:
    """A nest over raw pointers, which may overlap."""
    return from_template(dice, dice.choice(("pointers", "walks", "edges", "channels")))


def from_template(dice: random.Random, name: str) -> tuple[str, ...]:
    """The helpers, and the statements."""
    template = Path(__file__).with_name(f"{name}.template").read_text(encoding="utf-8")
    return tuple(_chosen(dice, template).split("// ----\n"))


def of_repeats(dice: random.Random) -> tuple[str, str]:
    """A table of dynamic programming, or a matrix that meets many vectors."""
    template = Path(__file__).with_name("repeats.template").read_text(encoding="utf-8")
    helpers, *statements = template.split("// ----\n")
    body = _chosen(dice, dice.choice(statements))
    return _chosen(dice, helpers) if re.search(r"\b(layer|best)\(", body) else "", body


def _chosen(dice: random.Random, template: str) -> str:
    """Inner choices first."""
    while "«" in template:
        template = re.sub("«([^«»]*)»", lambda found: dice.choice(found[1].split("¦")), template)
    return template
