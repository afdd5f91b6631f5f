"""What a name stands for that the region has not declared: a variable around the loop, a constant or a variant."""

import re
from typing import TYPE_CHECKING

from stretto.kernels.regions import calls, expressions, layouts
from stretto.kernels.regions.builder import UNSET
from stretto.kernels.regions.values import NOTHING, VARIANT, Record, Rows, Value
from stretto.kernels.vector.inputs import EXACT_NUMBERS
from stretto.rust import syntax
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import tree, types
from stretto.rust.exact.items import Item
from stretto.rust.exact.scopes import Binding
from stretto.rust.exact.tree import Syntax

if TYPE_CHECKING:
    from stretto.kernels.regions.lowering import Lowering

_NEW_LIST = re.compile(r"vec!\[\]|Vec(::<.*>)?::(new|with_capacity)\(")
_OF_FLOATS = re.compile(r"(?:std::|core::)?(f32|f64)::((?:consts::)?[A-Z_0-9]+)")


def variable(lowering: "Lowering", binding: Binding) -> Value:
    function = lowering.function
    if (made := binding.value) is None or made.kind != "closure_expression" or binding.is_assignable:
        return lowering.reading.inputs.take(binding.node.text, lowering.type_of(binding.node))
    # What the closure has borrowed is handed to the region by its name.
    for captured in function.free_variables(made):
        if any(each.name == captured.name and each.node.start > made.end for each in function.scopes.of.values()):
            raise DeclinedError(f"a closure uses `{captured.name}`, which is declared again after it")
    return lowering.place(made)


def begin_with_empty_lists(lowering: "Lowering", loop: Syntax) -> None:
    """A list that is made just for the loop to fill has no row yet to tell how long its rows are.

    That it is still empty is a guess, which the region checks.
    """
    function, builder = lowering.function, lowering.builder
    for binding in dict.fromkeys(function.free_variables(loop)):
        is_new = binding.value is not None and _NEW_LIST.match(binding.value.text)
        is_repeated = any(each.kind in tree.LOOPS and not each.holds(binding.node) for each in loop.ancestors())
        if not is_new or is_repeated or any(use.start < loop.start for use in binding.uses):
            continue
        if isinstance(listed := variable(lowering, binding), Rows) and isinstance(listed.item, Rows):
            builder.check(expressions.apply("==", builder.get(listed.length), expressions.NONE))
            rows: Value = listed.item
            while isinstance(rows, Rows):
                builder.held[rows.length], rows = UNSET, rows.item


def item(lowering: "Lowering", node: Syntax) -> Value:
    function, kind = lowering.function, lowering.type_of(node)
    if is_standard_variant(lowering, node, "None"):
        return NOTHING
    if found := variant(lowering, node):
        return found
    if named := _constant(lowering, node):
        constant, name = named
        written = syntax.field(constant.node, "value")
        # The guard does not watch those of an `impl`, so their values are not copied.
        if written.type in ("integer_literal", "float_literal") and constant.impl is None:
            return expressions.literal(syntax.text(written), kind.name)
        if name is None:
            raise DeclinedError(f"it uses `{constant.name}`, which has another name where the loop is")
        return lowering.memory.loaded(lowering.reading.inputs.take(name, kind), node, is_cloned=True)
    path = _imported(lowering, function.type_of.path_of(node))
    is_standard = function.package.is_standard(path.split("::")[:1], function.item) or path.startswith("std::")
    if (known := _OF_FLOATS.fullmatch(path)) and is_standard and kind.name == known[1]:
        return expressions.constant(known[1], f"{'std::' * ('consts' in path)}{known[1]}::{known[2]}")
    if kind.name in types.INTEGERS & EXACT_NUMBERS and path.endswith(("::MAX", "::MIN")) and is_standard:
        return expressions.limit(kind.name, is_greatest=path.endswith("MAX"))
    return calls.named_function(lowering, node)


def is_standard_variant(lowering: "Lowering", node: Syntax, name: str) -> bool:
    return node.text == name and lowering.function.package.is_standard([name], lowering.function.item)


def variant(lowering: "Lowering", node: Syntax) -> Record | None:
    known, path = lowering.function.types, lowering.function.type_of.path_of(node)
    number = layouts.variants_of(known.named(path[:-1]), known).get(path[-1]) if path[1:] else None
    return None if number is None else Record({VARIANT: expressions.constant("u8", number)})


def _constant(lowering: "Lowering", node: Syntax) -> tuple[Item, str | None] | None:
    """With its name where the loop is, if it has one."""
    function, host = lowering.function, lowering.reading.inputs.function
    if (own := function.type_of.constant(node)) is not None:
        return own, own.name if host.can_name(own) else None
    path = function.type_of.path_of(node)
    owner = function.types.definition(function.types.named(path[:-1])) if path[1:] else None
    if owner is None:
        return None
    named = [each for each in owner.file.items if (each.owner, each.name) == (owner.name, path[-1]) and not each.trait]
    if len(named) != 1 or named[0].node.type != "const_item" or named[0].attributes.is_conditional:
        return None
    return named[0], f"{owner.name}::{path[-1]}" if host.can_name(owner) else None


def _imported(lowering: "Lowering", path: list[str]) -> str:
    """In full, if its module imports the first part by name."""
    entries = lowering.function.item.namespace.entries.get(path[0], ()) if path else ()
    targets = [each.target for each in entries]
    return "::".join([*targets[0], *path[1:]] if len(targets) == 1 and isinstance(targets[0], tuple) else path)
