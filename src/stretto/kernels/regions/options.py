"""The methods of `Option`, and the lookups that give one."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from stretto.kernels.regions import memory
from stretto.kernels.regions.expressions import FALSE, TRUE, Expr, apply
from stretto.kernels.regions.values import NOTHING, Closure, Maybe, Ref, Value
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import effects, library
from stretto.rust.exact.tree import Syntax

if TYPE_CHECKING:
    from stretto.kernels.regions.lowering import Lowering

_FOR_NONE_TOO = ("unwrap_or", "unwrap_or_else", "map_or", "is_some", "is_none", "is_some_and", "is_none_or", "and_then")
_TAKING_NONE_TOO = ("let_condition", "match_expression", "let_declaration", "closure_expression")


def call(lowering: "Lowering", node: Syntax, option: Maybe) -> Value:
    held, is_there = lowering.memory, lowering.memory.presence(option)

    def either(some: Callable[[], Value], otherwise: Value) -> Value:
        return lowering.builder.branch(is_there, some, lambda: otherwise)

    # A transpiler's fallback is often for a case that never comes, and nothing that a region can hold.
    if (
        is_there is TRUE
        and node.name in library.UNWRAPS
        and all(effects.is_quiet(lowering.function, each) for each in node.arguments)
    ):
        return option.inner
    if node.name in ("as_ref", "as_mut", "as_deref", "as_deref_mut"):
        if "deref" in node.name and lowering.type_of(node).argument().referent.name != "slice":
            raise DeclinedError("it goes through a pointer that a region cannot follow")
        return Maybe(Ref(option.inner), is_there)
    given = held.loaded(option, node)
    assert isinstance(given, Maybe)
    match node.name, list(map(lowering.value, node.arguments)):
        case "cloned" | "copied", []:
            return read(lowering, node, given)
        case "clone", [] if not lowering.type_of(node).is_reference:
            return held.loaded(option, node, is_cloned=True)
        case "take", []:
            held.store(option, NOTHING)
            return given
        case "map", [Closure(step)]:
            return either(lambda: Maybe(step([given.inner])), NOTHING)
        case "and_then", [Closure(step)]:
            return either(lambda: step([given.inner]), NOTHING)
        case "map_or", [otherwise, Closure(step)]:
            return either(lambda: step([given.inner]), otherwise)
        case "is_some_and" | "is_none_or", [Closure(test)]:
            return either(lambda: test([given.inner]), FALSE if node.name == "is_some_and" else TRUE)
        case "unwrap_or", [Ref(otherwise)] if lowering.type_of(node).name == "&":
            return Ref(either(lambda: held.number(given.inner), held.number(otherwise)))
        case "unwrap_or", [otherwise]:
            return either(lambda: given.inner, otherwise)
        case "unwrap_or_else", [Closure(fallback)] if lowering.type_of(node["receiver"]).name == "Option":
            return lowering.builder.branch(is_there, lambda: given.inner, lambda: fallback([]))
        case "is_some" | "is_none", []:
            return is_there if node.name == "is_some" else apply("not", is_there)
        case "unwrap" | "expect", _:
            return held.unwrapped(given)
    raise DeclinedError(f"it calls `{node.name}` on an `Option`, which a region cannot")


def read(lowering: "Lowering", site: Syntax, option: Maybe) -> Value:
    """With a copy of what it points to, which is only made if that is there."""
    held = lowering.memory
    return lowering.builder.branch(
        held.presence(option),
        lambda: Maybe(held.loaded(memory.dereferenced(option.inner), site, is_cloned=True)),
        lambda: NOTHING,
    )


def looked_up(lowering: "Lowering", call: Syntax, listed: Value, index: Expr) -> Maybe:
    """Where the code has no use for a `None`, a check is simpler than a branch."""
    held, user = lowering.memory, call.called_with("cloned", "copied") or call
    if user.parent.kind not in _TAKING_NONE_TOO and not user.called_with(*_FOR_NONE_TOO):
        return Maybe(Ref(held.item(listed, index)))
    return Maybe(Ref(held.item(listed, index, is_checked=False)), apply("<", index, held.length(listed)))
