"""Calls inside a region: of the standard library, and of the crate's own functions, which are read in their place."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from stretto.kernels.regions import expressions, generics, ir, layouts, memory, options, texts
from stretto.kernels.regions.expressions import NONE, ONE, Expr, apply
from stretto.kernels.regions.values import (
    UNIT,
    Closure,
    Maybe,
    Record,
    Ref,
    Rows,
    Shelf,
    Stream,
    Text,
    Value,
    referent,
    tuple_of,
)
from stretto.kernels.vector.inputs import EXACT_NUMBERS
from stretto.rust import prelude, syntax
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import arrays, effects, uses
from stretto.rust.exact.function import analysed
from stretto.rust.exact.items import Item
from stretto.rust.exact.tree import Syntax
from stretto.rust.exact.types import Type

if TYPE_CHECKING:
    from stretto.kernels.regions.lowering import Lowering

_MAX_DEPTH = 8
_LONGEST_MADE_ARRAY = 32
_NEW_ITERATORS = ("iter", "flatten", "zip", "enumerate", "copied", "cloned", "windows")


def call(lowering: "Lowering", node: Syntax) -> Value:
    if node.kind == "macro":
        return _macro(lowering, node)
    chosen = generics.implementation(lowering, node)
    if callees := [chosen] if chosen else lowering.function.type_of.callees(node):
        return _own(lowering, node, callees)
    return _method(lowering, node) if node.kind == "method_call" else _function(lowering, node)


def indexed(lowering: "Lowering", node: Syntax) -> Value:
    function = lowering.function
    if indexer := function.type_of.indexer(node, is_written=uses.mode(function, node) == "write"):
        given = [Ref(referent(lowering.place(node["value"]))), lowering.value(node["index"])]
        return memory.dereferenced(_in_place(lowering, indexer, given))
    return _at(lowering, lowering.place(node["value"]), node["index"])


def overloaded(lowering: "Lowering", node: Syntax, operands: list[Value]) -> Value:
    """An operator of one of the crate's structs."""
    if (callee := lowering.function.type_of.operator(node)) is None:
        raise DeclinedError(f"it has a `{node.name}` of something other than numbers")
    return _in_place(lowering, callee, operands)


def named_function(lowering: "Lowering", node: Syntax) -> Closure:
    """As in `fold(0.0, f64::max)` or `map(relu)`."""
    function, path = lowering.function, lowering.function.type_of.path_of(node)
    if (item := function.package.resolve(path, function.item) if path else None) and item.node.type == "function_item":
        return Closure(lambda given: _in_place(lowering, item, given))
    if len(path) != 2 or path[0] not in EXACT_NUMBERS or function.type_of.may_be_shadowed(path[1]):
        raise DeclinedError(f"it uses `{node.text}`, which a region cannot")

    def of_number(given: list[Value]) -> Value:
        first, *others = map(lowering.memory.number, given or [UNIT])
        if path[1] == "from":
            return expressions.cast(first, path[0])
        return lowering.reading.arithmetic.call(path[1], first, others)

    return Closure(of_number)


def _at(lowering: "Lowering", listed: Value, index: Syntax) -> Value:
    held = lowering.memory
    if index.kind != "range_expression":
        return held.item(listed, lowering.number(index))
    if not index.children:
        return referent(listed)
    has_start, has_end = index.children[0].outer_start == index.start, index.children[-1].outer_end == index.end
    start = lowering.number(index.children[0]) if has_start else NONE
    end = lowering.number(index.children[-1]) if has_end else held.length(listed)
    if index.name == "..=":
        lowering.builder.check(apply("<", end, held.length(listed)))
    return held.part(listed, start, apply("+", end, ONE) if index.name == "..=" else end)


def _function(lowering: "Lowering", node: Syntax) -> Value:
    type_of, held = lowering.function.type_of, lowering.memory
    name = type_of.standard_function(node)
    if name in ("Err", "process::exit"):
        lowering.builder.give_up()
    arguments = [lowering.value(argument) for argument in node.arguments]
    match name, arguments:
        case "Ok" | "Some", [inner]:
            return Maybe(inner)
        case "cmp::min" | "cmp::max", _:
            return apply(name.removeprefix("cmp::"), *map(held.number, arguments))
        case "String::from", [Text() as text]:
            return text
        case "array::from_fn", [Closure(step)] if (length := _written_length(lowering, node)) is not None:
            return tuple_of(*(step([expressions.constant("usize", each)]) for each in range(length)), is_array=True)
        case "mem::replace" | "mem::take", [Ref(place), *new]:
            old = held.loaded(place, node)
            held.store(place, new[0] if new else _default(lowering, node))
            return old
        case "Vec::new" | "Vec::with_capacity", _:
            for capacity in map(held.number, arguments):  # one that no memory holds is a panic
                lowering.builder.check(apply("<", capacity, expressions.constant("usize", 1 << 32)))
            return _new_list(lowering, node)
        case "mem::swap", [Ref(one), Ref(other)]:
            return _swapped(lowering, one, other, node)
    if (called := type_of.callee(node)) and called.is_standard and called.path[-2:] == ["Default", "default"]:
        return _default(lowering, node)
    if type_of.is_constructor(node) and layouts.fields_of(lowering.type_of(node), lowering.function.types):
        return tuple_of(*arguments)
    if not isinstance(callee := referent(lowering.place(node["function"])), Closure):
        raise DeclinedError(f"it calls `{node['function'].text}`, which a region cannot")
    return callee.call(arguments)


def _default(lowering: "Lowering", node: Syntax) -> Value:
    if not lowering.function.types.is_empty_by_default(made := lowering.type_of(node)):
        raise DeclinedError("it makes a default that is not known to be zero or empty")
    return lowering.memory.loaded(lowering.blank(made), node)


def _written_length(lowering: "Lowering", call: Syntax) -> int | None:
    written = arrays.likely_length(lowering.function, call) or ""
    if (constant := lowering.function.package.only_item(written)) and constant.node.type == "const_item":
        written = syntax.text(syntax.field(constant.node, "value"))
    return int(written) if written.isdigit() and int(written) <= _LONGEST_MADE_ARRAY else None


def _swapped(lowering: "Lowering", one: Value, other: Value, site: Syntax) -> Value:
    first, second = (lowering.memory.loaded(each, site) for each in (one, other))
    lowering.memory.store(one, second)
    lowering.memory.store(other, first)
    return UNIT


def _new_list(lowering: "Lowering", node: Syntax, length: Expr = NONE) -> Value:
    """`length` is what it is about to be given."""
    return _new_shelf(lowering, node, length) or lowering.empty(_type_made_by(lowering, node))


def _new_shelf(lowering: "Lowering", node: Syntax, length: Expr) -> Shelf | None:
    made = _type_made_by(lowering, node)
    return (
        lowering.memory.shelves.made(node, length, lambda: lowering.blank(made.argument()))
        if made.name == "Vec"
        else None
    )


def _type_made_by(lowering: "Lowering", node: Syntax) -> Type:
    binding = lowering.function.variable_given(node)
    return lowering.type_of(binding.node if binding else node)


def _with_items(lowering: "Lowering", shelf: Shelf, items: Iterable[Value]) -> Shelf:
    for item in items:
        lowering.memory.push(shelf, item)
    return shelf


def _macro(lowering: "Lowering", node: Syntax) -> Value:
    held, builder, arguments = lowering.memory, lowering.builder, node.arguments
    match node.name:
        case "panic":
            builder.give_up()
        case "assert":
            builder.check(lowering.number(arguments[0]))
        case "assert_eq" | "assert_ne":
            builder.check(apply("==" if node.name == "assert_eq" else "!=", *map(lowering.number, arguments[:2])))
        case "vec" if length := node.get("length"):
            if not lowering.function.types.is_plain(lowering.type_of(arguments[0])):
                raise DeclinedError("it copies a value that is not known to be plain data")
            item, count = lowering.value(arguments[0]), lowering.number(length)
            if shelf := _new_shelf(lowering, node, count):
                copies = (held.loaded(item, node, is_cloned=True) for _ in range(count.integer or 0))
                return _with_items(lowering, shelf, copies)
            return held.filled(count, item)
        case "vec" if items := list(map(lowering.value, arguments)):
            shelf = _new_shelf(lowering, node, expressions.constant("usize", len(items)))
            return _with_items(lowering, shelf, items) if shelf else held.listed(items)
        case "vec":
            return _new_list(lowering, node)
        case "format":
            return texts.formatted(lowering, node)
        case "print" | "println" | "eprint" | "eprintln":
            builder.add(ir.Print(texts.formatted(lowering, node).pieces, node.name))
        case _ if node.text.startswith("unreachable!") and "unreachable" not in lowering.function.package.macros:
            builder.give_up()
        case _:
            raise DeclinedError("it has a macro that a region cannot hold")
    return UNIT


def _method(lowering: "Lowering", node: Syntax) -> Value:
    function, held, name = lowering.function, lowering.memory, node.name
    callee = function.type_of.callee(node)
    if callee is None or not callee.is_standard:
        raise DeclinedError(f"it calls `{name}`, and the source does not show what that does")
    given = lowering.place(node["receiver"])
    receiver = referent(given)
    if isinstance(receiver, Text) and name in ("clone", "to_owned", "as_str"):
        return receiver
    if name == "to_string":
        return texts.as_string(lowering, node["receiver"], receiver)
    if name in (
        "clone",
        "to_vec",
        "to_owned",
        "extend_from_slice",
        "cloned",
        "copied",
        "fill",
        "clone_from",
        "clone_from_slice",
    ):
        _require_plain(lowering, node)
    if isinstance(receiver, Maybe):
        return options.call(lowering, node, receiver)
    if isinstance(receiver, Stream):
        if isinstance(given, Ref):
            raise DeclinedError("it takes only some of an iterator's items, and keeps the rest")
        return _of_stream(lowering, node, receiver)
    if name in ("clone", "to_vec", "to_owned"):
        return given if lowering.type_of(node).is_reference else _cloned(lowering, receiver, node)
    if isinstance(receiver, Rows | Record | Shelf):
        return _of_list(lowering, node, given)
    if name.startswith("checked_") and node.arguments:
        return Maybe(
            *lowering.reading.arithmetic.checked(name, held.number(receiver), lowering.number(node.arguments[0]))
        )
    if name in ("partial_cmp", "cmp"):
        return lowering.reading.streams.compared(name, held.number(receiver), lowering.number(node.arguments[0]))
    if name == "into" and lowering.type_of(node).name in EXACT_NUMBERS:
        return expressions.cast(held.number(receiver), lowering.type_of(node).name)
    return lowering.reading.arithmetic.call(name, held.number(receiver), list(map(lowering.number, node.arguments)))


def _cloned(lowering: "Lowering", value: Value, call: Syntax) -> Value:
    found = lowering.memory.loaded(value, call, is_cloned=True)
    if call.name == "to_vec" and isinstance(found, Record):
        return lowering.memory.listed(list(found.fields.values()))
    return found


def _require_plain(lowering: "Lowering", call: Syntax) -> None:
    found = lowering.type_of(call["receiver"]).referent
    if not lowering.function.types.is_plain(found.argument().referent if found.name in ("iter", "Option") else found):
        raise DeclinedError("it copies a value that is not known to be plain data")


def _of_stream(lowering: "Lowering", node: Syntax, stream: Stream) -> Value:
    streams = lowering.reading.streams
    if node.name in ("any", "all") and not _may_go_to_the_end(lowering, node, stream):
        raise DeclinedError(f"its `{node.name}` may stop before items that would do more than give a value")
    if node.name != "collect":
        return streams.call(node.name, stream, list(map(lowering.value, node.arguments)), node, lowering.type_of(node))
    made = _new_list(lowering, node, stream.trips)
    streams.run(stream, lambda item, _: lowering.memory.push(made, item))
    return made


def _may_go_to_the_end(lowering: "Lowering", search: Syntax, stream: Stream) -> bool:
    test = search.arguments[0]
    is_quiet = test.kind == "closure_expression" and effects.is_quiet(lowering.function, test["body"])
    is_temporary = search["receiver"].kind == "range_expression" or search["receiver"].calls(*_NEW_ITERATORS)
    return is_quiet and is_temporary and not stream.runs_code


def _of_list(lowering: "Lowering", node: Syntax, given: Value) -> Value:
    held, streams, listed = lowering.memory, lowering.reading.streams, referent(given)
    if node.name in ("get", "get_mut") and node.arguments[0].kind == "range_expression":
        return Maybe(Ref(_at(lowering, listed, node.arguments[0])))
    if node.name == "push" and isinstance(listed, Rows) and isinstance(listed.item, Rows):
        return _push_row(lowering, listed, node.arguments[0])
    match node.name, list(map(lowering.value, node.arguments)):
        case "len", []:
            return held.length(listed)
        case "is_empty", []:
            return apply("==", held.length(listed), NONE)
        case "iter" | "iter_mut", []:
            return streams.iterated(Ref(listed), node)
        # Before edition 2021, an array's gave references.
        case "into_iter", [] if lowering.type_of(node["receiver"]).name != "array":
            return streams.iterated(given, node)
        case "windows" | "chunks" | "chunks_mut" | "chunks_exact" | "chunks_exact_mut", [size]:
            return streams.in_pieces(listed, held.number(size), overlaps=node.name == "windows")
        case "get" | "get_mut", [index]:
            return options.looked_up(lowering, node, listed, held.number(index))
        case "first" | "first_mut", []:
            return options.looked_up(lowering, node, listed, NONE)
        case "last" | "last_mut", []:
            return options.looked_up(lowering, node, listed, apply("-", held.length(listed), ONE))
        case "pop", [] if isinstance(listed, Shelf):
            return Maybe(held.shelves.remove(listed, apply("-", held.length(listed), ONE)))
        case "remove", [place] if isinstance(listed, Shelf):
            return held.shelves.remove(listed, held.number(place))
        case "insert", [place, item] if isinstance(listed, Shelf):
            held.shelves.insert(listed, held.number(place), item)
        case "reverse", [] if isinstance(listed, Shelf):
            held.shelves.refill(listed, held.shelves.items(listed)[::-1])
        case "as_slice" | "as_mut_slice", []:
            return Ref(listed)
        case "push", [item]:
            held.push(listed, item)
        case "extend", [other] if lowering.function.types.is_plain(lowering.type_of(node["receiver"]).referent):
            streams.run(streams.iterated(other, node), lambda each, _: held.push(listed, _owned(lowering, each, node)))
        case "extend_from_slice", [other]:
            streams.run(streams.iterated(other, node), lambda each, _: held.push(listed, _owned(lowering, each, node)))
        case "clear", [] if isinstance(listed, Shelf) or (isinstance(listed, Rows) and listed.is_whole):
            lowering.builder.held[listed.length] = NONE
        case "swap", [one, other]:
            return _swapped(lowering, held.item(listed, held.number(one)), held.item(listed, held.number(other)), node)
        case "split_at" | "split_at_mut", [given]:
            middle = held.number(given)
            return tuple_of(Ref(held.part(listed, NONE, middle)), Ref(held.part(listed, middle, held.length(listed))))
        case "map", [Closure(step)] if isinstance(listed, Record) and listed.is_array:
            return tuple_of(*(step([held.loaded(each, node)]) for each in listed.fields.values()), is_array=True)
        case "fill", [item]:
            streams.run(streams.iterated(Ref(listed), node), lambda each, _: held.store(referent(each), item))
        case "copy_from_slice" | "clone_from_slice", [other]:
            held.store_items(listed, referent(other))
        case "clone_from", [other]:
            held.store(listed, held.loaded(referent(other), node, is_cloned=True))
        case _:
            raise DeclinedError(f"it calls `{node.name}`, which a region cannot")
    return UNIT


def _push_row(lowering: "Lowering", listed: Rows, row: Syntax) -> Value:
    """Each branch pushes its own, since a thread cannot choose between two lists."""
    if row.kind == "if_expression":
        sides = row["consequence"], row["alternative"].children[0]
        return lowering.builder.branch(
            lowering.test(row["condition"]), *(partial(_push_row, lowering, listed, each) for each in sides)
        )
    lowering.memory.push(listed, lowering.value(row))
    return UNIT


def _owned(lowering: "Lowering", item: Value, site: Syntax) -> Value:
    return lowering.memory.loaded(referent(item), site, is_cloned=True) if isinstance(item, Ref) else item


def _own(lowering: "Lowering", node: Syntax, callees: list[Item]) -> Value:
    held, type_of = lowering.memory, lowering.function.type_of
    if node.kind == "method_call" and len(callees) > 1:
        operands = [lowering.type_of(each).referent for each in (node["receiver"], *node.arguments)]
        callees = [each for each in callees if type_of.operand_types(each) == operands]
    if len(callees) != 1:
        raise DeclinedError("it makes a call whose function is not known")
    callee, arguments = callees[0], []
    if (worse := prelude.extremum_of(callee.node.text or b"")) is not None:
        first, second = map(lowering.number, node.arguments)
        return apply("select", apply(worse, first, second), second, first)
    if node.kind == "method_call":
        receiver, own = (
            referent(lowering.place(node["receiver"])),
            syntax.parts(syntax.field(callee.node, "parameters"))[0],
        )
        arguments.append(Ref(receiver) if syntax.text(own).startswith("&") else held.loaded(receiver, node))
    return _in_place(lowering, callee, [*arguments, *map(lowering.value, node.arguments)], node)


def _in_place(lowering: "Lowering", callee: Item, arguments: list[Value], call: Syntax | None = None) -> Value:
    reading = lowering.reading
    if callee.node.has_error or not callee.is_as_written or "async" in callee.modifiers:
        raise DeclinedError(f"it calls `{callee.name}`, which a region cannot hold")
    function, at = analysed(lowering.function.package, callee), reading.at
    if obstacle := function.obstacle_to_copying or ("its calls go too deep" if lowering.depth >= _MAX_DEPTH else None):
        raise DeclinedError(f"it calls `{callee.name}`, and {obstacle}")
    if not function.package.definitions_of(callee):
        raise DeclinedError(f"it calls `{callee.name}`, whose types are not known in every build")
    reading.callees.add(callee)
    inner = type(lowering)(reading, function, lowering.depth + 1)
    inner.generics = generics.bound_by(lowering, call, function) if call and function.types.generics else {}
    parameters = [part for part in function.root["parameters"].children if part.kind.endswith("parameter")]
    for parameter, argument in zip(parameters, arguments, strict=True):
        inner.bind(parameter.get("pattern") or parameter.children[-1], argument)
    result = inner.body_of(function.root)
    reading.at = at
    return result
