"""What `pack_matrices` writes into a function. It changes no result, so a kernel that inlines the function skips it."""

import re

from stretto.rust import prelude
from stretto.rust.exact.tree import Syntax

TYPE = f"crate::{prelude.SUPPORT_MODULE}::Packs"
NAME = "stretto_packs"
_NAMED = rf"{NAME}\d*"


def lending(variable: str, packs: str, matrix: str) -> str:
    return f"let {variable} = {packs}.place_for({matrix});"


def is_lending(statement: Syntax) -> bool:
    return re.fullmatch(rf"let \w+ = {_NAMED}\.place_for\(&?[\w.]+\);", statement.text) is not None


def is_added(node: Syntax) -> bool:
    """Whether it is such a statement, argument or parameter."""
    pattern = rf"&?{_NAMED}(?:: &{TYPE}<'\w+>)?|&{TYPE}::not_kept\(\)|let {_NAMED} = {TYPE}::kept\(\);"
    return is_lending(node) or re.fullmatch(pattern, node.text) is not None
