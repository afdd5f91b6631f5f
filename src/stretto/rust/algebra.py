"""Constructors that simplify values, so that different spellings meet in one form."""

from collections.abc import Callable, Hashable, Iterable

from stretto.rust.types import BOOL, SOME_INTEGER, Type, array_of, is_kind, is_number, is_sequence, more_exact
from stretto.rust.values import (
    LOOP_BITS,
    PENDING,
    After,
    Array,
    Call,
    Carried,
    Constant,
    Copy,
    Element,
    Field,
    Index,
    Length,
    Number,
    Operation,
    Outcome,
    Record,
    Reshaped,
    State,
    Value,
    View,
)

# `let b = a + a; let c = b + b; ...` doubles a value's tree with every line. Past this size the
# operands are folded away, which bounds both the time and the depth of every later walk.
MAX_VALUE_SIZE = 600

COMPARISONS = frozenset(("<", "<=", ">", ">=", "==", "!="))
_BOOLEAN = COMPARISONS | {"&&", "||"}
_NEGATION = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}

ZERO = Number(0, SOME_INTEGER)
ONE = Number(1, SOME_INTEGER)


def integer(value: int) -> Number:
    return Number(value, SOME_INTEGER)


def tuple_of(members: Iterable[Value]) -> Record:
    return Record({str(position): member for position, member in enumerate(members)})


def operation(operator: str, operands: tuple[Value, ...], type: Type | None) -> Value:
    value = Operation(operator, operands, type)
    return value if value.size <= MAX_VALUE_SIZE else _abridged(value)


def _abridged(value: Operation) -> Value:
    """An opaque operation on a few of the leaves of `value`, its variables first."""
    leaves: dict[int, Value] = {}
    stack = list(value.operands)
    while stack:
        part = stack.pop()
        if isinstance(part, Operation):
            stack.extend(part.operands)
        elif part.depends and part.size < 30:
            leaves[id(part)] = part
    kept = sorted(leaves.values(), key=lambda leaf: leaf.size)[:8]
    return Operation("formula", tuple(kept), value.type)


def binary(operator: str, left: Value, right: Value) -> Value:
    if operator in _BOOLEAN:
        return operation(operator, (left, right), BOOL)
    if type(right) is Number:
        amount = right.value
        if type(amount) is int:
            if (amount == 0 and operator in "+-") or (amount == 1 and operator in "*/"):
                return left
            if operator == "+" and type(left) is Number:
                return Number(left.value + amount, more_exact(left.type, right.type))
    elif left is ZERO and operator == "+":
        return right
    return operation(operator, (left, right), more_exact(left.type, right.type))


def negation(condition: Value) -> Value:
    if type(condition) is Operation:
        if condition.operator in _NEGATION:
            return Operation(_NEGATION[condition.operator], condition.operands, BOOL)
        if condition.operator == "!":
            return condition.operands[0]
    return operation("!", (condition,), condition.type)


def cast(value: Value, target: Type | None) -> Value:
    source = value.type
    if target is None or source is target:
        return value
    if not is_number(target):
        if is_kind(target, "other"):
            return operation("text", (value,), target)
        decays = is_kind(source, "array") and is_kind(target, "pointer")
        return value if is_sequence(source) and not decays else Reshaped(value, value, target)
    if type(value) is Number:
        return Number(value.value if target.kind == "float" else int(value.value), target)
    # Transpilers cast every index. Such casts change nothing that the model tells, short of a wrap.
    if target.kind == "int" and is_kind(source, "int") and target.name[1:] not in ("8", "16"):
        return value
    return operation("cast", (value,), target)


def without_casts(value: Value) -> Value:
    while type(value) is Operation and value.operator == "cast":
        value = value.operands[0]
    return value


def select(condition: Value, if_true: Value, if_false: Value) -> Value:
    if same(if_true, if_false):
        return if_true
    if _wraps_negative_index(condition, if_true, if_false):
        return if_false
    if isinstance(if_true, Record) and isinstance(if_false, Record):
        left, right = if_true.members, if_false.members
        if left.keys() == right.keys():
            return Record({name: select(condition, left[name], right[name]) for name in left}, if_true.type)
    merged_type = more_exact(if_true.type, if_false.type)
    for resized in (if_true, if_false):
        if isinstance(resized, Reshaped) and isinstance(resized.shape, Array):
            count = select(condition, length(if_true), length(if_false))
            return Reshaped(resized, Array(count, resized.shape.element, merged_type), merged_type)
    return operation("select", (condition, if_true, if_false), merged_type)


def _wraps_negative_index(condition: Value, if_true: Value, if_false: Value) -> bool:
    """Whether this is Python's `if i < 0 { len - |i| } else { i }`."""
    if not (type(condition) is Operation and condition.operator == "<" and type(if_true) is Operation):
        return False
    subject, bound = condition.operands
    return (
        type(bound) is Number
        and bound.value == 0
        and if_true.operator in ("+", "-", "saturating_sub")
        and if_true.operands[0] is not ZERO
        and not is_kind(subject.type, "float")
        and without_casts(if_false) is without_casts(subject)
        and _is_length(if_true.operands[0])
    )


def _is_length(value: Value) -> bool:
    return type(value) is Length or (value.type is not None and value.type.name == "usize")


def start_of_range(start: Value, end: Value) -> Value:
    """The first value of a counter.

    In `j in i + 1..n` the counter merely starts at `i`, while in `j in i..i + w` it slides with it.
    Only the second may read as `i + j`, the mark of a convolution, so the first hides its `i`.
    """
    if (start.depends | end.depends) & PENDING and start.depends:
        return Operation("from", (start, end), start.type)
    if start.depends & LOOP_BITS & ~end.depends:
        anchor = Operation("anchor", (start,), start.type)
        anchor.depends = 0
        return anchor
    return start


def element(base: Value, index: Value) -> Value:
    if type(index) is Record:
        for member in index.members.values():
            base = element(base, member)
        return base
    if type(base) is View:
        return element(base.base, binary("+", base.start, index))
    if type(base) is Record and type(index) is Number:
        return base.members.get(str(index.value)) or Value()
    container = base.type
    if container is not None and container.kind in ("array", "pointer", "stream"):
        found = container.element
    else:
        # A tensor of unknown rank takes any number of indices, and a piece of text is text.
        found = None if container is None or container.kind == "record" else container
    value = Element(base, index, found)
    return value if value.size <= MAX_VALUE_SIZE else Value(found, value.depends & ~PENDING)


def member(base: Value, name: str, type: Type | None) -> Value:
    if isinstance(base, Record) and name in base.members:
        return base.members[name]
    if base.type is not None and name.isdigit() and int(name) < len(base.type.members):
        type = base.type.members[int(name)]
    return Field(base, name, type) if base.size < MAX_VALUE_SIZE else Value(type)


def view(base: Value, start: Value, count: Value) -> Value:
    if type(base) is View:
        return View(base.base, binary("+", base.start, start), count)
    return View(base, start, count)


def length(value: Value) -> Value:
    if type(value) is Array or type(value) is View:
        return value.length
    if type(value) is Reshaped and value.shape is not None:
        return length(value.shape)
    if value.type is not None and value.type.length is not None:
        return value.type.length
    return Length(value)


def array(count: Value, item: Value | None) -> Array:
    return Array(count, item, array_of(item.type if item else None))


def copy(value: Value) -> Value:
    """`clone()`: storage gets a new identity, while a row or a number is still the one that was read."""
    if type(value) is Element or type(value) is View or is_number(value.type):
        return value
    return Copy(value) if value.type is not None and value.type.kind in ("array", "record") else value


def same(first: Value, second: Value) -> bool:
    return first is second or (type(first) is type(second) and first.size == second.size and key(first) == key(second))


def key(value: Value) -> Hashable:
    """Equal for values that compute the same thing in the same way."""
    if isinstance(value, Operation):
        if type(value) is Call and not value.depends:
            return value  # two calls of a constructor make two arrays
        return (value.operator, *map(key, value.operands))
    if type(value) is Element:
        return ("[]", storage(value.base), key(value.index))
    if type(value) is Number:
        return value.value
    if type(value) is Index:
        return value.loop
    if type(value) is Field:
        return (".", storage(value.base), value.name)
    if type(value) is Length:
        return ("len", key(value.base))
    if type(value) is Constant:
        return (value.qualifier, value.name)
    return value


def storage(value: Value) -> Hashable:
    """Equal for every version of one array or struct."""
    while True:
        if type(value) is Reshaped:
            value = value.before
        elif type(value) is Carried:
            value = value.initial
        elif type(value) is State or type(value) is Outcome or type(value) is After:
            value = value.carried.initial
        else:
            return key(value)


def increment(value: Value, is_base: Callable[[Value], bool]) -> Value | None:
    """The `step` for which `value` is `base + step`."""
    value = without_casts(value)
    if is_base(value):
        return ZERO
    if type(value) is View:
        return value.start if is_base(value.base) else None
    if type(value) is not Operation or value.operator not in ("+", "-"):
        return None
    left, right = value.operands
    if (step := increment(left, is_base)) is not None:
        if value.operator == "-" and step is ZERO and type(right) is Number:
            return Number(-right.value, right.type)
        return binary(value.operator, step, right)
    if value.operator == "+" and (step := increment(right, is_base)) is not None:
        return binary("+", step, left)
    return None


def rebuild(value: Value, replace: Callable[[Value], Value]) -> Value:
    """`value` with `replace` applied to each of its direct parts, simplified again."""
    if type(value) is Operation:
        operator, operands = value.operator, tuple(map(replace, value.operands))
        if operator == "select":
            return select(*operands)
        if operator == "cast":
            return cast(operands[0], value.type)
        if operator == "from":
            return start_of_range(*operands)
        if len(operands) == 2 and not operator.isalpha():
            return binary(operator, *operands)
        return operation(operator, operands, value.type or (operands[0].type if operands else None))
    if type(value) is Element:
        return element(replace(value.base), replace(value.index))
    if type(value) is Field:
        return member(replace(value.base), value.name, value.type)
    if type(value) is Length:
        return length(replace(value.base))
    if type(value) is View:
        return view(replace(value.base), replace(value.start), replace(value.length))
    if type(value) is Reshaped:
        return Reshaped(replace(value.before), value.shape, value.type)
    if type(value) is Record:
        return Record({name: replace(part) for name, part in value.members.items()}, value.type)
    if type(value) is Call:
        return call(value.operator, value.qualifier, tuple(map(replace, value.operands)), value.type)
    return value


def call(name: str, qualifier: str, arguments: tuple[Value, ...], type: Type | None) -> Call:
    value = Call(name, arguments, type)
    if value.size > MAX_VALUE_SIZE:
        value = Call(name, tuple(part if part.size < 30 else Value(part.type) for part in arguments), type)
    value.qualifier = qualifier
    return value
