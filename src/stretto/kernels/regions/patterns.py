"""Binds and tests patterns, and reads a `match` as a chain of branches."""

from functools import partial, reduce
from typing import TYPE_CHECKING

from stretto.kernels.regions import expressions, memory, options, outside
from stretto.kernels.regions.expressions import TRUE, Expr, apply
from stretto.kernels.regions.values import NOTHING, VARIANT, Cell, Maybe, Ref, Value, referent
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import types
from stretto.rust.exact.tree import Syntax

if TYPE_CHECKING:
    from stretto.kernels.regions.lowering import Lowering


def matched(lowering: "Lowering", pattern: Syntax, value: Value) -> Expr:
    """Binds its variables, and gives whether the value fits."""
    held, binding = lowering.memory, lowering.function.binding(pattern)
    is_tested = binding and (binding.owner.kind in ("match_arm", "let_condition") or binding.owner.get("alternative"))
    if binding and not (pattern.name[0].isupper() and (is_tested or lowering.function.package.declares(pattern.name))):
        if lowering.type_of(pattern) == types.UNKNOWN and is_tested:
            raise DeclinedError(f"`{pattern.name}` may be a constant")
        # A coercion, or the pattern, may have taken references away.
        if isinstance(value, Ref) and not lowering.is_reference(pattern):
            value = held.loaded(referent(value), pattern)
        if value == NOTHING and binding.is_assignable:
            value = lowering.blank(lowering.type_of(pattern))
        lowering.variables[binding] = found = held.kept(value) if binding.is_assignable else value
        if isinstance(found, Cell):
            found.name = binding.name
        return TRUE
    if isinstance(option := referent(value), Maybe) and pattern.kind in ("identifier", "tuple_struct_pattern"):
        return _of_option(lowering, pattern, option, is_lent=isinstance(value, Ref))
    match pattern.kind:
        case "wildcard_pattern":
            return TRUE
        case "mut_pattern":
            return matched(lowering, pattern.children[-1], value)
        case "reference_pattern":
            return matched(lowering, pattern.children[-1], held.loaded(memory.dereferenced(value), pattern))
        case "or_pattern" if not lowering.function.bindings_in(pattern):
            return reduce(partial(apply, "|"), (matched(lowering, each, value) for each in pattern.children))
        case "integer_literal" | "negative_literal" | "boolean_literal":
            number = held.number(value)
            return apply("==", number, _literal(pattern, number))
        case "range_pattern" if len(pattern.children) == 2 and "..=" in pattern.text:
            number = held.number(value)
            low, high = (_literal(each, number) for each in pattern.children)
            return apply("&", apply("<=", low, number), apply("<=", number, high))
        case "scoped_identifier" if variant := outside.variant(lowering, pattern):
            return apply("==", *(held.number(memory.member(each, VARIANT)) for each in (value, variant)))
    fits = TRUE
    for part, own in _parts(lowering, pattern, value):
        given = Ref(own) if isinstance(value, Ref) else held.loaded(own, part)
        fits = apply("&", fits, matched(lowering, part, given))
    return fits


def chosen(lowering: "Lowering", value: Value, arms: list[Syntax]) -> Value:
    arm, *others = arms
    pattern, guard = arm["pattern"].children[0], arm["pattern"].get("condition")
    fits, builder = matched(lowering, pattern, value), lowering.builder
    if not others:
        return lowering.value(arm["value"])
    if guard is not None:
        fits = lowering.memory.number(builder.branch(fits, lambda: lowering.number(guard), lambda: expressions.FALSE))
    return builder.branch(fits, lambda: lowering.value(arm["value"]), lambda: chosen(lowering, value, others))


def _of_option(lowering: "Lowering", pattern: Syntax, option: Maybe, *, is_lent: bool) -> Expr:
    """Only a plain name may stand for what it holds, since a test would read what may not be there."""
    is_there, inner = lowering.memory.presence(option), pattern.children[-1] if pattern.children else pattern
    if outside.is_standard_variant(lowering, pattern, "None"):
        return apply("not", is_there)
    is_some = inner is not pattern and outside.is_standard_variant(lowering, pattern["type"], "Some")
    if is_some and inner.kind == "reference_pattern" and isinstance(option.inner, Ref) and not is_lent:
        copied = options.read(lowering, pattern, option)
        assert isinstance(copied, Maybe)
        return (
            is_there if copied == NOTHING else apply("&", is_there, matched(lowering, inner.children[-1], copied.inner))
        )
    if not is_some or (
        isinstance(option.inner, Ref) and not (inner.kind == "identifier" and lowering.is_reference(inner))
    ):
        raise DeclinedError("it has a pattern that a region cannot hold")
    return apply("&", is_there, matched(lowering, inner, Ref(option.inner) if is_lent else option.inner))


def _parts(lowering: "Lowering", pattern: Syntax, value: Value) -> list[tuple[Syntax, Value]]:
    parts = [each for each in pattern.children if each.role != "type"]
    if pattern.kind == "struct_pattern" and not any(each.text.startswith("ref ") for each in parts):
        named = (each for each in parts if each.kind == "field_pattern")
        return [(each.get("pattern") or each["name"], memory.member(value, each["name"].text)) for each in named]
    if any(each.text.endswith("..") for each in parts):
        raise DeclinedError("it has a pattern with `..`")
    if pattern.kind in ("tuple_pattern", "tuple_struct_pattern"):
        return [(each, memory.member(value, str(place))) for place, each in enumerate(parts)]
    if pattern.kind != "slice_pattern":
        raise DeclinedError("it has a pattern that a region cannot hold")
    lowering.builder.check(apply("==", lowering.memory.length(value), expressions.constant("usize", len(parts))))
    return [(each, lowering.memory.item(value, expressions.constant("usize", n))) for n, each in enumerate(parts)]


def _literal(pattern: Syntax, beside: Expr) -> Expr:
    if beside.is_float or not pattern.kind.endswith("_literal"):
        raise DeclinedError("it has a pattern that a region cannot hold")
    return expressions.literal(pattern.text.replace(" ", ""), beside.type)
