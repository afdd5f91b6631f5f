"""What a region prints. Only the host makes a text, with the user's own template, and only to print it."""

from typing import TYPE_CHECKING

from stretto.kernels.regions.expressions import Expr
from stretto.kernels.regions.values import Text, Value, referent
from stretto.kernels.vector.inputs import EXACT_NUMBERS
from stretto.rust.edits import DeclinedError
from stretto.rust.exact.tree import Syntax

if TYPE_CHECKING:
    from stretto.kernels.regions.lowering import Lowering


def formatted(lowering: "Lowering", macro: Syntax) -> Text:
    if not macro.arguments:
        return Text(("String::new()",))
    template, *given = macro.arguments
    has_names = any(each.raw.parent and each.raw.parent.type == "assignment_expression" for each in given)
    if "string_literal" not in template.kind or has_names or ":p}" in template.text:
        raise DeclinedError("it prints with named arguments, or prints an address")
    captured = {f"{each.name} = ": each for each in macro.children if each.kind == "mention"}
    pieces: list[str | Expr] = [f"format!({template.text}"]
    for name, each in [*(("", each) for each in given), *captured.items()]:
        pieces += [f", {name}", *_shown(lowering, each, lowering.place(each))]
    return Text((*pieces, ")"))


def as_string(lowering: "Lowering", node: Syntax, value: Value) -> Text:
    return Text(("ToString::to_string(&", *_shown(lowering, node, value), ")"))


def _shown(lowering: "Lowering", node: Syntax, value: Value) -> tuple[str | Expr, ...]:
    if isinstance(found := referent(value), Text):
        return found.pieces
    if lowering.type_of(node).referent.name not in (*EXACT_NUMBERS, "?"):
        raise DeclinedError("it prints something other than numbers and fixed texts")
    return ("(", lowering.memory.number(found), ")")
