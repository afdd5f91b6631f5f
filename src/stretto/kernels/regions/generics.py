"""What the type parameters of a function stand for in one call of it, and the methods that they then lead to."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from stretto.kernels.vector.inputs import EXACT_NUMBERS
from stretto.rust import syntax
from stretto.rust.exact import types
from stretto.rust.exact.annotations import Annotations
from stretto.rust.exact.function import Function
from stretto.rust.exact.items import Item
from stretto.rust.exact.tree import Syntax
from stretto.rust.exact.types import Type

if TYPE_CHECKING:
    from stretto.kernels.regions.lowering import Lowering

_LENT = frozenset(("&", "&mut"))


def bound_by(caller: "Lowering", call: Syntax, callee: Function) -> dict[str, Type]:
    """Only numbers and plain structs. Code that hangs on any other parameter is declined where it is met."""
    read, item = callee.types.read, callee.item
    written = [
        syntax.field(item.impl if item.impl and each.type == "self_parameter" else each, "type")
        for each in syntax.parts(syntax.field(item.node, "parameters"))
        if each.type == "parameter" or (each.type == "self_parameter" and item.impl)
    ]
    given = [call["receiver"], *call.arguments] if call.kind == "method_call" else call.arguments
    pairs = [(read(own), caller.type_of(each)) for own, each in zip(written, given, strict=False)]
    pairs.append((read(item.node.child_by_field_name("return_type")), caller.type_of(call)))
    found = {each for pair in pairs for each in _matches(*pair)}
    names = [name for name, _ in found]
    return {name: own for name, own in found if names.count(name) == 1 and _is_simple(own)}


def implementation(lowering: "Lowering", call: Syntax) -> Item | None:
    """Of a method of one of the crate's traits, called on a type parameter."""
    function, package = lowering.function, lowering.function.package
    if (callee := function.type_of.callee(call)) is None or not package.is_own_unit(callee) or callee.is_inherent:
        return None
    if call.kind == "method_call":
        parameter = function.type_of.exactly(call["receiver"]).referent
    else:
        parameter = function.types.named(syntax.path_segments(call["function"].raw)[:-1] or [""])
    trait = package.only_item(callee.path[-2]) if callee.path[1:] else None
    # With parameters of its own, a trait can be implemented more than once for a type.
    if trait is None or trait.node.child_by_field_name("type_parameters") or parameter.name not in lowering.generics:
        return None
    found = [
        each
        for each in package.methods.get(callee.name, ())
        if each.impl and each.trait == trait.name and not each.attributes.is_conditional
        if Annotations(package, each).read(syntax.field(each.impl, "type")) == lowering.generics[parameter.name]
    ]
    # One for references would be found first, where the receiver is a reference to one.
    is_clear = call.kind != "method_call" or not function.type_of.exactly(call["receiver"]).argument().is_reference
    is_clear &= all(
        syntax.field(each.impl, "type").type != "reference_type"
        for each in package.methods.get(callee.name, ())
        if each.impl
    )
    return found[0] if len(found) == 1 and is_clear else None


def _matches(wanted: Type, given: Type) -> Iterator[tuple[str, Type]]:
    if wanted.is_generic:
        yield wanted.name, given
    elif wanted.name == given.name or any({wanted.name, given.name} <= each for each in (types.SEQUENCES, _LENT)):
        for pair in zip(wanted.arguments, given.arguments, strict=False):
            yield from _matches(*pair)
    elif given.is_reference and wanted.name.startswith("crate::"):  # a receiver
        yield from _matches(wanted, given.argument())


def _is_simple(found: Type) -> bool:
    return found.name in EXACT_NUMBERS or (found.name.startswith("crate::") and not found.arguments)
