"""Calls inside a nest: the standard library's, and the crate's own functions, whose bodies are read in their place."""

from typing import TYPE_CHECKING

from stretto.kernels.vector import memory, numbers, packs, streams, terms
from stretto.kernels.vector.inputs import NUMBERS
from stretto.kernels.vector.terms import Kind, Term
from stretto.kernels.vector.trace import Trace
from stretto.kernels.vector.values import UNIT, Changing, Closure, Memory, Never, Outer, Present, Stream, Value
from stretto.rust import prelude, syntax
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import effects, library
from stretto.rust.exact.annotations import generic_names
from stretto.rust.exact.function import Function
from stretto.rust.exact.items import Item
from stretto.rust.exact.tree import Syntax
from stretto.rust.syntax import parts

if TYPE_CHECKING:
    from stretto.kernels.vector.lifting import Lifter

_MAX_DEPTH = 5


def call(lifter: "Lifter", node: Syntax) -> Value:
    if node.kind == "macro":
        return _macro(lifter, node)
    if callees := lifter.function.type_of.callees(node):
        return _inlined(lifter, node, callees)
    return _method(lifter, node) if node.kind == "method_call" else _function(lifter, node)


def is_error(function: Function, node: Syntax) -> bool:
    return function.type_of.standard_function(node) == "Err"


def of_type(lifter: "Lifter", owner: str, name: str, arguments: list[Value]) -> Term:
    """As in `f64::max(a, b)`."""
    first, *others = (memory.number(lifter.trace, argument) for argument in arguments)
    _require_standard(lifter, name)
    if name == "from":
        if first.kind.is_open and first.kind.is_float and owner == "f32":
            first.kind.join(Kind(owner))
        return terms.cast(first, Kind(owner))
    first.kind.join(Kind(owner))
    return numbers.call(lifter.trace, name, first, others)


def _function(lifter: "Lifter", node: Syntax) -> Value:
    name = lifter.function.type_of.standard_function(node)
    if name == "Err":
        return lifter.trace.rule_out()
    arguments = [lifter.value(argument) for argument in node.arguments]
    if name in ("Ok", "Some"):
        return Present(arguments[0])
    if name in ("cmp::min", "cmp::max"):
        first, second = (memory.number(lifter.trace, argument) for argument in arguments)
        return numbers.call(lifter.trace, name.removeprefix("cmp::"), first, [second])
    if not isinstance(callee := lifter.place(node["function"]), Closure):
        raise DeclinedError(f"it calls `{node['function'].text}`, which a kernel cannot")
    return callee.call(arguments)


def _macro(lifter: "Lifter", node: Syntax) -> Value:
    if node.name == "panic":
        return lifter.trace.rule_out()
    if node.name == "assert":
        lifter.trace.require(lifter.number(node.arguments[0]))
    elif node.name in ("assert_eq", "assert_ne"):
        left, right = map(lifter.number, node.arguments[:2])
        lifter.trace.require(terms.binary("==" if node.name == "assert_eq" else "!=", left, right))
    else:
        raise DeclinedError("it makes a list" if node.name == "vec" else "it has a macro")
    return UNIT


def _method(lifter: "Lifter", node: Syntax) -> Value:
    trace, name = lifter.trace, node.name
    _require_standard(lifter, name)
    receiver = _receiver(lifter, node)
    if isinstance(receiver, Present):
        return _of_present(lifter, node, receiver)
    if name == "clone" and not node.arguments and not isinstance(receiver, Stream):
        return memory.copied(trace, receiver)
    if memory.is_sequence(receiver):
        return _of_sequence(lifter, node, receiver)
    if isinstance(receiver, Stream):
        turbofish = node.get("turbofish") if name in ("sum", "product") else None
        written = lifter.function.types.read(parts(turbofish.raw)[0]).name if turbofish else None
        arguments = [lifter.value(argument) for argument in node.arguments]
        return streams.call(trace, name, receiver, arguments, Kind(written) if written else None)
    if isinstance(receiver, Outer | Changing) and name in library.METHODS["Vec"] and name not in ("min", "max"):
        raise DeclinedError(f"it calls `{name}` on something that is not known to be a list of numbers")
    return numbers.call(trace, name, memory.number(trace, receiver), list(map(lifter.number, node.arguments)))


def _receiver(lifter: "Lifter", node: Syntax) -> Value:
    """A list that is collected only to be summed is never made."""
    opened = node["receiver"]
    if node.name in ("sum", "product") and opened.calls("iter", "into_iter") and opened["receiver"].calls("collect"):
        collected = opened["receiver"]
        if lifter.function.type_of(collected).name == "Vec" and lifter.function.is_standard_call(opened, opened.name):
            return streams.iterated(lifter.trace, lifter.value(collected["receiver"]))
    return lifter.place(opened)


def _of_present(lifter: "Lifter", node: Syntax, receiver: Present) -> Value:
    if node.name in ("cloned", "copied"):
        return Present(memory.copied(lifter.trace, receiver.inner))
    if node.name in library.UNWRAPS and all(effects.is_quiet(lifter.function, each) for each in node.arguments):
        if node.name == "unwrap_or" and isinstance(receiver.inner, Term):
            receiver.inner.kind.join(lifter.number(node.arguments[0]).kind)
        return receiver.inner
    raise DeclinedError(f"it calls `{node.name}` on an `Option`, which a kernel cannot")


def _of_sequence(lifter: "Lifter", node: Syntax, receiver: Value) -> Value:
    trace, name = lifter.trace, node.name
    if name in streams.SOURCES:
        size = lifter.number(node.arguments[0]) if node.arguments else None
        # Before edition 2021, `into_iter` on an array gave references. Either way the items read the same.
        return streams.of_sequence(trace, receiver, name, size)
    match name:
        case "len":
            return memory.length(trace, receiver)
        case "is_empty":
            return terms.binary("==", memory.length(trace, receiver), terms.count(0))
        case "get" | "get_mut":
            return Present(memory.referenced(lifter.indexed(receiver, node.arguments[0])))
        case "first":
            return Present(memory.referenced(memory.element(trace, receiver, terms.count(0))))
        case "as_slice":
            return memory.referenced(receiver)
        case "to_vec":
            return memory.copied(trace, receiver)
    raise DeclinedError("it writes to a list" if name == "push" else f"it calls `{name}`, which a kernel cannot")


def _inlined(lifter: "Lifter", node: Syntax, callees: list[Item]) -> Value:
    trace, callee = lifter.trace, callees[0]
    if len(callees) > 1 or lifter.depth >= _MAX_DEPTH or callee.node.has_error or not callee.is_as_written:
        raise DeclinedError(f"it calls `{callee.name}`, and the source does not show what that does")
    if (worse := prelude.extremum_of(callee.node.text or b"")) is not None:
        first, second = map(lifter.number, node.arguments)
        return terms.select(terms.binary(worse, first, second), second, first)
    arguments: list[Value] = []
    if node.kind == "method_call":
        receiver, own = lifter.place(node["receiver"]), syntax.text(parts(syntax.field(callee.node, "parameters"))[0])
        is_lent = own.startswith("&")
        if is_lent and "mut" in own and not isinstance(receiver, Memory | Outer):
            raise DeclinedError("it lends out a variable to be changed")
        arguments.append(memory.referenced(receiver) if is_lent else memory.copied(trace, receiver))
    arguments += [lifter.value(argument) for argument in node.arguments if not packs.is_added(argument)]
    return run_in_place(lifter, callee, arguments)


def run_in_place(lifter: "Lifter", callee: Item, arguments: list[Value], *, is_indexer: bool = False) -> Value:
    """An indexer's result has a type that is written in another `impl`, so its caller checks that."""
    trace, function = lifter.trace, Function(lifter.function.package, callee)
    is_future = "async" in function.root.text.partition("fn ")[0]
    if (
        function.obstacle
        or generic_names(callee.node)
        or is_future
        or lifter.depth >= _MAX_DEPTH
        or not callee.is_as_written
    ):
        raise DeclinedError(f"it calls `{callee.name}`, which a kernel cannot hold")
    parameters = [part for part in function.root["parameters"].children if part.kind.endswith("parameter")]
    parameters = [each for each in parameters if not packs.is_added(each)]
    checks, loops = len(trace.checks), trace.loops_begun
    inner, before = type(lifter)(trace, function, lifter.depth + 1), set(trace.variables)
    for parameter, argument in zip(parameters, arguments, strict=True):
        pattern = parameter.get("pattern") or parameter.children[-1]
        if isinstance(argument, Term) and (own := function.type_of(pattern).referent.name) in NUMBERS:
            argument.kind.join(Kind(own))
        inner.bind(pattern, inner.annotated(argument, parameter.get("type")), is_named=False)
    result = inner.annotated(
        inner.value(function.root["body"]), None if is_indexer else function.root.get("return_type")
    )
    trace.variables = {key: value for key, value in trace.variables.items() if key in before}
    if isinstance(result, Never):
        raise DeclinedError(f"`{callee.name}` always fails")
    is_total = (checks, loops) == (len(trace.checks), trace.loops_begun)
    return (is_total and _as_call(trace, callee, arguments, result)) or result


def _as_call(trace: Trace, callee: Item, arguments: list[Value], result: Value) -> Term | None:
    """A helper from numbers to a number that cannot panic is called, and not copied.

    One that gives an index, or is a single operation, must stay open to the analyses that find windows and products.
    """
    given = tuple(each for each in arguments if isinstance(each, Term))
    is_in_reach = callee.file is trace.inputs.function.item.file and not callee.module and callee.impl is None
    if not (
        is_in_reach and isinstance(result, Term) and given and len(given) == len(arguments) and trace.calls_helpers
    ):
        return None
    outside = set(terms.reached(given))
    own = [term for term in terms.reached([result]) if term not in outside]
    takes_numbers = all(
        syntax.text(syntax.field(each, "type")) in NUMBERS for each in parts(syntax.field(callee.node, "parameters"))
    )
    is_data = result.kind.is_float or any(term.op in ("item", "carried", "cell") for term in outside)
    is_data &= syntax.text(syntax.field(callee.node, "return_type")) in NUMBERS - {"usize"}
    operations = sum(term.operations for term in own if term.op in terms.ARITHMETIC)
    if not (takes_numbers and is_data) or operations < 2:
        return None
    return Term("call", result.kind, given, f"super::{callee.name}", operations=operations)


def _require_standard(lifter: "Lifter", name: str) -> None:
    if lifter.function.type_of.may_be_shadowed(name):
        raise DeclinedError(f"it calls `{name}`, and the source does not show what that does")
