"""Elements, slices, fields and copies of the data that a nest works on."""

from dataclasses import replace

from stretto.kernels.vector import terms
from stretto.kernels.vector.inputs import READABLE
from stretto.kernels.vector.terms import Kind, Term
from stretto.kernels.vector.trace import Trace
from stretto.kernels.vector.values import Changing, Memory, Outer, Unknown, Value
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import types, uses
from stretto.rust.exact.types import Type

_CHANGES = "it reads a list that the loop around it changes"


def is_sequence(value: Value) -> bool:
    is_list = isinstance(value, Memory) and value.type.name in types.SEQUENCES
    return is_list or (isinstance(value, Changing) and bool(value.lengths))


def number(trace: Trace, value: Value) -> Term:
    """Through any references."""
    if isinstance(value, Term):
        return value
    if isinstance(value, Outer):
        return trace.inputs.number(value)
    if isinstance(value, Memory) and value.type.name in READABLE:
        return trace.read(value)
    raise _declined(value, "it computes with something other than numbers")


def loaded(trace: Trace, value: Value) -> Value:
    """What a place gives where a value is wanted: its number, the same reference, or a copy."""
    if isinstance(value, Unknown):
        raise DeclinedError(value.reason)
    if not isinstance(value, Memory | Outer) or value.is_reference:
        return value
    if value.type.referent.name in READABLE:
        return number(trace, value)
    if not trace.inputs.function.types.is_plain(value.type.referent):
        raise DeclinedError("it copies a value that is not known to be plain data")
    return value if value.copied_at is not None else replace(value, copied_at=trace.moment)


def referenced(value: Value) -> Value:
    return replace(value, is_reference=True) if isinstance(value, Memory | Outer) else value


def dereferenced(value: Value) -> Value:
    return replace(value, is_reference=False) if isinstance(value, Memory | Outer) else value


def copied(trace: Trace, value: Value) -> Value:
    return loaded(trace, dereferenced(value))


def length(trace: Trace, value: Value) -> Term:
    if isinstance(value, Changing) and value.lengths:
        return value.lengths[0]
    return trace.length(_sequence(value).term)


def element(trace: Trace, value: Value, index: Term) -> Value:
    index.kind.join(terms.USIZE)
    if isinstance(value, Changing) and trace.is_run_anyway:
        return Changing(value.lengths[1:])
    sequence = _sequence(value)
    return _item(trace, sequence, (sequence.term, index), "", sequence.type.argument())


def part(trace: Trace, value: Value, start: Term, end: Term) -> Value:
    start.kind.join(end.kind).join(terms.USIZE)
    if isinstance(value, Changing) and trace.is_run_anyway:
        return Changing((Term("hint", terms.USIZE, (terms.binary("-", end, start),)), *value.lengths[1:]))
    sequence = _sequence(value)
    term = trace.check(Term("part", sequence.term.kind, (sequence.term, start, end)))
    return Memory(term, Type("slice", sequence.type.arguments), copied_at=sequence.copied_at)


def member(trace: Trace, value: Value, name: str) -> Value:
    if isinstance(value, tuple) and name.isdigit():
        return value[int(name)]
    if not isinstance(value, Memory | Outer):
        raise _declined(value, "it uses a field of a value that it cannot follow")
    found = trace.inputs.function.types.field_type(value.type.referent, name)
    if isinstance(value, Memory):
        return _item(trace, value, value.term.operands, f"{value.term.text}.{name}", found)
    place = uses.Place(value.place.root, (*value.place.fields, name))
    return trace.inputs.of_place(place, found, value.copied_at)


def _item(trace: Trace, holder: Memory, operands: tuple[Term, ...], fields: str, found: Type) -> Memory:
    if found.name in types.OPEN_NUMBERS:
        kind = trace.inputs.all[terms.root_of(operands[0])].innermost
    elif found.name in READABLE:
        kind = Kind(found.name)
    elif found.name in types.SEQUENCES:
        kind = Kind(terms.SEQUENCE)
    elif found.name.startswith("crate::"):
        kind = Kind(terms.RECORD)
    else:
        raise DeclinedError("it reads something other than numbers")
    return Memory(trace.check(Term("item", kind, operands, fields)), found, copied_at=holder.copied_at)


def _sequence(value: Value) -> Memory:
    if not isinstance(value, Memory) or not is_sequence(value):
        raise _declined(value, "it indexes something that is not known to be a list of numbers")
    return value


def _declined(value: Value, otherwise: str) -> DeclinedError:
    return DeclinedError(
        value.reason if isinstance(value, Unknown) else _CHANGES if isinstance(value, Changing) else otherwise
    )
