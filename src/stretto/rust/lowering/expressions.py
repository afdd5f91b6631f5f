"""Plain expressions, and the table that sends each kind of node to its handler."""

import re
from collections import defaultdict
from functools import lru_cache

from tree_sitter import Node

from stretto.rust import algebra, types
from stretto.rust.lowering import bindings, calls, control, iterators, macro_calls, methods, numbers, streams, tensors
from stretto.rust.lowering.context import UNIT, Handler, Lowering
from stretto.rust.syntax import field, first_part, parts, path_segments, text
from stretto.rust.types import Type
from stretto.rust.values import Array, Constant, Number, Operation, Record, Stream, Value

_LITERAL = re.compile(r"(0x[0-9a-fA-F]+|0[ob][0-7]+|[0-9.]+(?:[eE][+-]?[0-9]+)?)([iuf]\w+)?")
# Of a longer list, such as a table of constants, only the length matters.
_MAX_LISTED_ITEMS = 64


def _identifier(context: Lowering, node: Node) -> Value:
    name = text(node)
    variable = context.variables.get(name)
    if variable is None:
        return _path(context, name, "", node)
    return context.read(variable) if variable.is_mutable else variable.value


def _scoped_identifier(context: Lowering, node: Node) -> Value:
    *qualifiers, name = path_segments(node)
    return _path(context, name, qualifiers[-1] if qualifiers else "", node)


def _path(context: Lowering, name: str, qualifier: str, node: Node) -> Value:
    outline = context.file.outline
    if name in outline.constants:
        return Constant(
            name, qualifier, context.file.types.read(outline.constants[name][0].child_by_field_name("type"))
        )
    if name == "None":
        return UNIT
    if name in outline.by_name or (qualifier and (name in numbers.NAMES or name == "from")):
        return calls.function_value(context, name, qualifier, node)
    return Constant(name, qualifier, types.NUMBERS.get(qualifier))


@lru_cache(maxsize=4096)
def _parsed_number(spelling: bytes, is_float: bool) -> Value:
    match = _LITERAL.match(spelling.decode().replace("_", ""))
    if match is None or len(spelling) > 200:
        return Number(0.5, types.SOME_FLOAT)
    digits, found = match[1], types.NUMBERS.get(match[2] or "")
    if is_float or types.is_kind(found, "float"):
        return Number(float(digits), found or types.SOME_FLOAT)
    if digits == "0" and found is None:
        return algebra.ZERO
    return Number(int(digits, 0 if digits[1:2].isalpha() else 10), found or types.SOME_INTEGER)


def _integer(context: Lowering, node: Node) -> Value:
    spelling = node.text or b"0"
    return _parsed_number(spelling, b"e" in spelling.lower().removesuffix(b"size") and not spelling.startswith(b"0x"))


def _float(context: Lowering, node: Node) -> Value:
    return _parsed_number(node.text or b"0", True)


def _binary(context: Lowering, node: Node) -> Value:
    # A long sum nests to the left. Walking that spine in a loop keeps the stack shallow.
    spine = [node]
    left = field(node, "left")
    while left.type == "binary_expression":
        spine.append(left)
        left = field(left, "left")
    value = context.evaluate(left)
    for link in reversed(spine):
        right = context.evaluate(field(link, "right"))
        if type(value) is Stream or type(right) is Stream:
            value, right = streams.force(context, value), streams.force(context, right)
        value = tensors.arithmetic(context, text(field(link, "operator")), value, right, link)
    return value


def _unary(context: Lowering, node: Node) -> Value:
    operand = first_part(node)
    value, sign = context.evaluate(operand), node.children[0].type
    if sign == "!":
        return algebra.negation(value)
    if sign == "-":
        if type(value) is Number:
            return Number(-value.value, value.type)
        if types.library_of(value.type):
            return tensors.elementwise(context, value, context.origin.offset(node))
        return algebra.operation("neg", (value,), value.type)
    if types.is_kind(value.type, "pointer"):
        return algebra.element(value, algebra.ZERO)
    if type(value) is Operation and value.operator == "+" and operand.type == "call_expression":
        # `*p.add(i)`: only a pointer's sum can be dereferenced.
        return algebra.element(*value.operands)
    return value


def _inner(context: Lowering, node: Node) -> Value:
    return context.evaluate(first_part(node))


def _reference(context: Lowering, node: Node) -> Value:
    return context.evaluate(field(node, "value"))


def _cast(context: Lowering, node: Node) -> Value:
    return algebra.cast(context.evaluate(field(node, "value")), context.file.types.read(field(node, "type")))


def _field(context: Lowering, node: Node) -> Value:
    base, name = context.evaluate(field(node, "value")), text(field(node, "field"))
    return algebra.member(base, name, context.file.types.field_type(base.type, name))


def _index(context: Lowering, node: Node) -> Value:
    base, index = parts(node)[:2]
    return calls.subscript(streams.force(context, context.evaluate(base)), context.evaluate(index))


def _call(context: Lowering, node: Node) -> Value:
    callee, turbofish = field(node, "function"), None
    if callee.type == "generic_function":
        turbofish = context.file.types.read(next(iter(parts(field(callee, "type_arguments"))), None))
        callee = field(callee, "function")
    if callee.type == "field_expression":
        return methods.method_call(context, node, callee, turbofish)
    return calls.function_call(context, node, callee)


def _range(context: Lowering, node: Node) -> Value:
    start: Value = algebra.ZERO
    end: Value | None = None
    dots = ""
    for child in node.children:
        if not child.is_named:
            dots = child.type
        elif child.is_extra:
            continue
        elif dots:
            end = context.evaluate(child)
        else:
            start = context.evaluate(child)
    if end is not None and dots == "..=":
        end = algebra.binary("+", end, algebra.ONE)
    return iterators.counting(start, end, context.origin.offset(node))


def _tuple(context: Lowering, node: Node) -> Value:
    values = [context.evaluate(part) for part in parts(node)]
    return algebra.tuple_of(streams.force(context, value) if value.type else value for value in values)


def _array(context: Lowering, node: Node) -> Value:
    items = [part for part in parts(node) if part.type != "attribute_item"]
    if (count := node.child_by_field_name("length")) is not None:
        item, length = streams.force(context, context.evaluate(items[0])), context.evaluate(count)
        return Array(length, item, Type("array", element=item.type, length=length))
    values = [streams.force(context, context.evaluate(item)) for item in items[:_MAX_LISTED_ITEMS]]
    found = Type("array", element=values[0].type if values else None, length=algebra.integer(len(items)))
    if len(items) > 4:  # too long for an index
        return Array(algebra.integer(len(items)), values[0] if types.is_number(found.element) else None, found)
    listed = algebra.tuple_of(values)
    listed.type = found
    return listed


def _struct(context: Lowering, node: Node) -> Value:
    members = {}
    for member in parts(field(node, "body")):
        if member.type == "field_initializer":
            members[text(field(member, "field"))] = streams.escape(context, context.evaluate(field(member, "value")))
        elif member.type == "shorthand_field_initializer":
            members[text(member)] = context.evaluate(first_part(member))
    name = path_segments(field(node, "name"))[-1]
    record = Record(members, context.self_type if name == "Self" else Type("record", name))
    return record if record.size <= algebra.MAX_VALUE_SIZE else Value(record.type)


def _local_constant(context: Lowering, node: Node) -> Value:
    value = context.evaluate(field(node, "value")) if node.type == "const_item" else Value()
    context.declare(text(field(node, "name")), bindings.annotated(value, context.file.types.read(field(node, "type"))))
    return UNIT


def _nested_item(context: Lowering, node: Node) -> Value:
    # A closure can be lowered several times, and its items must be listed once.
    if not context.closure_depth:
        context.file.outline.add_nested(node, context.origin)
    return UNIT


def _constant_of(found: Type | None) -> Handler:
    return lambda context, node: Value(found)


def _children(context: Lowering, node: Node) -> Value:
    """Anything else is opaque, though there may be kernels inside it."""
    for child in node.named_children:
        streams.force(context, context.evaluate(child))
    return Value()


HANDLERS: dict[str, Handler] = defaultdict(
    lambda: _children,
    {
        "identifier": _identifier,
        "self": _identifier,
        "type_identifier": _identifier,  # a constant used as a generic argument
        "scoped_identifier": _scoped_identifier,
        "integer_literal": _integer,
        "float_literal": _float,
        "boolean_literal": _constant_of(types.BOOL),
        **dict.fromkeys(("string_literal", "raw_string_literal", "char_literal"), _constant_of(types.TEXT)),
        "binary_expression": _binary,
        "unary_expression": _unary,
        **dict.fromkeys(("parenthesized_expression", "try_expression", "unsafe_block", "const_block"), _inner),
        "reference_expression": _reference,
        "type_cast_expression": _cast,
        "field_expression": _field,
        "index_expression": _index,
        "call_expression": _call,
        "range_expression": _range,
        "tuple_expression": _tuple,
        "array_expression": _array,
        "struct_expression": _struct,
        "macro_invocation": macro_calls.macro_invocation,
        "let_declaration": bindings.let,
        "assignment_expression": bindings.assignment,
        "compound_assignment_expr": bindings.compound_assignment,
        "block": control.block,
        "expression_statement": control.statement,
        "if_expression": control.if_expression,
        "let_condition": control.let_condition,
        "match_expression": control.match_expression,
        "for_expression": control.for_expression,
        "while_expression": control.while_expression,
        "loop_expression": control.while_expression,
        "break_expression": control.break_expression,
        "continue_expression": control.continue_expression,
        "return_expression": control.return_expression,
        "closure_expression": control.closure,
        **dict.fromkeys(("const_item", "static_item"), _local_constant),
        **dict.fromkeys(
            ("function_item", "impl_item", "struct_item", "mod_item", "type_item", "macro_definition"),
            _nested_item,
        ),
        **dict.fromkeys(("use_declaration", "enum_item", "trait_item", "unit_expression"), lambda *_: UNIT),
    },
)
