"""Writes stand-ins, and converts values to the types that they take."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from string import Formatter

from stretto.python import stand_ins
from stretto.python.masking.program import Function, Program
from stretto.python.masking.values import (
    NoStandInError,
    NotYetTypedError,
    Rank,
    Value,
    rust_string,
    without_holes,
)
from stretto.python.types import BOOL, FLOAT, INT, NONE, NUMBER, STR, UNKNOWN, Type, merged

_CONVERSIONS = {
    (BOOL, INT): "Int::from({0})",
    (BOOL, FLOAT): "f64::from({0})",
    (BOOL, NUMBER): "py::Number::Int(Int::from({0}))",
    (INT, FLOAT): "{0} as f64",
    (INT, NUMBER): "py::Number::Int({0})",
    (FLOAT, NUMBER): "py::Number::Float({0})",
    (NUMBER, FLOAT): "{0}.float()",
    (NUMBER, INT): "{0}.int()",
}
_SPECIAL_FLOATS = {math.inf: "f64::INFINITY", -math.inf: "f64::NEG_INFINITY"} | {
    value: f"std::f64::consts::{name}" for name, value in (("PI", math.pi), ("E", math.e), ("TAU", math.tau))
}
_VIEWS = ("range", ".keys", ".values", ".items")
_COMPARING = ("min", "max", "sorted", "set")
_USED_UP = ("iterator", "TextIOWrapper")
_EACH = "each"
_LARGEST_PLAIN_LITERAL = 2**15
_BRACKETED = re.compile(r'"(?:\\.|[^"\\])*"|\([^()"]*\)|\[[^\[\]"]*\]|<[^<>"]*>')


class Writer:
    """One pass over a program."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.stand_ins: list[str] = []
        """The Rust for a call of `q0`, `q1` and so on, as a template of `str.format`."""
        self.widest_literal = 0
        self.called: set[str] = set()
        self.effects = 0
        """How many of the calls so far run the program's own code, or use up an iterator."""

    def rust(self, template: str, result: Type, *values: Value) -> Value:
        """The text around a hole tells whether its value is borrowed, is called on, or is given away."""
        if template == "{0}":
            return replace(values[0], type=result)
        pieces, written = [*Formatter().parse(template)], ""
        for (before, hole, spec, _), (after, *_) in zip(pieces, [*pieces[1:], ("",)], strict=True):
            written += without_holes(before)
            if hole is not None:
                written = _with_hole(written, f"{{{hole}}}", values[int(hole)], after or "", is_shown=bool(spec))
        self.stand_ins.append(written)
        arguments = ", ".join(each.text for each in values)
        return Value(f"q{len(self.stand_ins) - 1}({arguments})", result, _rank_of(template))

    def literal(self, constant: int | float | str) -> Value:
        if isinstance(constant, str):
            value = self.rust(f"py::text({rust_string(constant)})", STR)
        elif isinstance(constant, bool):
            value = Value(str(constant), BOOL)
        elif isinstance(constant, float):
            value = self.rust(
                "f64::NAN" if math.isnan(constant) else _SPECIAL_FLOATS.get(constant, repr(constant)), FLOAT
            )
        else:
            self.widest_literal = max(self.widest_literal, constant.bit_length())
            if self.widest_literal > 127:
                self.widest_literal = 0
                raise NoStandInError(
                    "an integer needs more than 128 bits", "Work modulo a number, if the result allows."
                )
            is_plain = 0 <= constant <= _LARGEST_PLAIN_LITERAL
            value = Value(str(constant), INT) if is_plain else self.rust(f"{constant:_}", INT)
        return replace(value, constant=constant)

    def grouped(self, value: Value, rank: Rank) -> Value:
        """Parentheses are a stand-in too, since both transpilers lose some."""
        return value if value.rank >= rank else self.rust("({0})", value.type, value)

    def owned(self, value: Value) -> Value:
        return self.rust("{0}.clone()", value.type, value) if value.is_place and not value.type.is_copy else value

    def storable(self, value: Value) -> Value:
        return self.call("list" if value.is_view else "kept", value) if value.type.name == "Iterator" else value

    def truth(self, value: Value) -> Value:
        if value.constant is not None or value.type == BOOL:
            return value if value.constant is None else self.literal(bool(value.constant))
        if value.type.name == "optional":
            if (inner := self.truth(Value(_EACH, value.type.without_none, is_place=True))).constant is not None:
                return self.rust("{0}.is_some()", BOOL, value)
            test = without_holes(self._written_out(inner.text))
            return self.rust(f"{{0}}.clone().is_some_and(|{_EACH}| {test})", BOOL, value)
        owner = self.program.classes.get(value.type.name)
        if owner and (name := next((each for each in ("bool", "len") if f"__{each}__" in owner.methods), None)):
            return self.truth(self.call(name, value))
        if owner or value.type.name in ("tuple", "None"):
            return self.known(value.type != NONE, value)
        return self.call("bool", value)

    def known(self, answer: bool | int, value: Value) -> Value:
        """An answer that follows from the type. The value is still worked out, unless that can do nothing."""
        if value.is_place or value.constant is not None:
            return self.literal(answer)
        return self.rust("{{ let _ = &{0}; {1} }}", self.literal(answer).type, value, self.literal(answer))

    def call(
        self, name: str, *values: Value, keywords: Sequence[str | None] = (), takes_second_first: bool = False
    ) -> Value:
        """Of a built-in, or of the method by which a class provides it."""
        types = [each.type for each in values]
        if types and (method := self.method(types[0], f"__{name.rstrip('_')}__")):
            return self.invoke(method, values)
        if (found := stand_ins.find(name, types, keywords or [None] * len(values))) is None:
            if any(not each.without_none.is_built_in for each in types) and name != "iter":
                iterable = [self.call("iter", each) if self.method(each.type, "__iter__") else each for each in values]
                if [each.type for each in iterable] != types:
                    return self.call(name, *iterable, keywords=keywords)
            if any(UNKNOWN in each.parts() for each in types):
                raise NotYetTypedError
            problem = f"`{name.strip('._')}` of {' and '.join(map(str, types)) or 'nothing'} cannot be transpiled"
            raise NoStandInError(problem, "Write it with what docs/python.md lists, such as a loop.")
        self.called.add(name)
        self.effects += _may_have_effects(name, types)
        stand_in, taken = found

        def at(wanted: Type) -> Value:
            if (fit := stand_in.fit(taken, wanted)) is None:
                raise _mismatch(at(UNKNOWN).type, wanted)
            arguments = [self.converted(*each) for each in zip(values, fit.parameters, strict=True)]
            rust = fit.rust.replace("py::sum(", "py::compensated_sum(") if self.program.compensates_sums else fit.rust
            if takes_second_first:
                rust = "{{ let (second, first) = ({1}, {0}); " + rust.format("first", "second") + " }}"
            template = rust.replace("{R}", fit.result.substituted({"_": INT}).in_rust)
            return replace(
                self.rust(template, fit.result, *arguments), constant=None, widened=at, is_view=name in _VIEWS
            )

        return at(UNKNOWN)

    def method(self, owner: Type, name: str) -> Function | None:
        found = self.program.classes.get(owner.without_none.name)
        return found.methods.get(name) if found else None

    def invoke(self, function: Function, values: Sequence[Value], *, constructs: bool = False) -> Value:
        """Of one of the program's own."""
        self.effects += 1
        values = [*map(self.storable, values)]
        function = function if function.owner else self.program.copy_for(function, [each.type for each in values])
        self.program.reach(function)
        names, owner, holes, arguments = function.parameters, function.owner, [], []
        if owner and function.has_self:
            self.program.widen(function, names[0], None, owner.type)
        if len(values) != len(names := names[constructs:]):
            problem = f"`{function.node.name}` is not given each of its arguments by position"
            raise NoStandInError(problem, "Pass them all, without names.")
        for place, (name, value) in enumerate(zip(names, values, strict=True)):
            is_self = function.has_self and not constructs and not place
            wanted = self.program.widen(function, name, None, value.type.without_none if is_self else value.type)
            arguments.append(self.converted(value, wanted))
            holes.append("&" * (is_borrowed(function, name, wanted) and not is_self) + f"{{{place}}}")
        if owner and constructs:
            return self.rust(f"{owner.type.in_rust}::new({', '.join(holes)})", owner.type, *arguments)
        head = f"{holes.pop(0)}." if function.has_self else f"{owner.type.in_rust}::" if owner else ""
        template = f"{head}{function.in_rust}({', '.join(holes)})"

        def at(wanted: Type) -> Value:
            self.program.widen(function, "return", None, wanted)
            return replace(self.rust(template, self.program.type_of(function, "return"), *arguments), widened=at)

        return at(UNKNOWN)

    def demand(self, function: Function, values: Sequence[Value]) -> None:
        """For a call that Rust makes through a trait."""
        with suppress(NotYetTypedError):
            self.invoke(function, values)

    def converted(self, value: Value, wanted: Type) -> Value:
        own = value.type
        if own == wanted:
            return value
        if wanted.name == "optional" and own == NONE:
            return self.rust("None", wanted) if value.is_none else self.rust("{{ let () = {0}; None }}", wanted, value)
        if wanted.name == "optional" and own.name != "optional":
            return self.call("some", self.converted(value, wanted.without_none))
        if own.name == "optional" and wanted.name != "optional":
            return self.converted(self.call("not_none", value), wanted)
        if (own, wanted) == (INT, FLOAT) and value.constant is not None:
            return self.literal(float(value.constant))
        if (own, wanted) in _CONVERSIONS:
            return self.rust(_CONVERSIONS[own, wanted], wanted, value)
        if wanted.name == "Iterator":
            return self._iterated(value, wanted)
        if own.name == "Iterator":
            return self.converted(self.storable(value), wanted)
        if own.name == "tuple" and wanted.name == "vartuple":
            alike = self.converted(value, Type("tuple", wanted.arguments * len(own.arguments)))
            if alike.type.name == "tuple":
                array = f"[{wanted.arguments[0].in_rust}; {len(own.arguments)}]"
                return self.rust(f"py::Tuple::from_iter(<{array}>::from({{0}}))", wanted, alike)
        if value.widened and own.arguments:
            return value.widened(wanted)
        raise NotYetTypedError if UNKNOWN in (*own.parts(), *wanted.parts()) else _mismatch(own, wanted)

    def alike(self, *values: Value) -> list[Value]:
        values = tuple(map(self.storable, values))
        common = merged(*(each.type for each in values))
        return [self.converted(each, common) for each in values]

    def _written_out(self, text: str) -> str:
        """The Rust for stand-ins of one argument each, which the transpiler never sees."""
        found = re.fullmatch(r"q(\d+)\((.*)\)", text)
        return self.stand_ins[int(found[1])].format(self._written_out(found[2])) if found else text

    def _iterated(self, value: Value, wanted: Type) -> Value:
        if value.type.name != "Iterator":
            return self.converted(self.call("iter", value), wanted)
        if rust := _CONVERSIONS.get((value.type.arguments[0], wanted.arguments[0])):
            return self.rust(f"{{0}}.map(|each| {rust.format('each')})", wanted, value)
        if value.widened is None:
            raise _mismatch(value.type, wanted)
        return value.widened(wanted)


def is_borrowed(function: Function, parameter: str, held: Type) -> bool:
    return not held.is_copy and parameter not in function.reassigned


def _may_have_effects(name: str, given: Sequence[Type]) -> bool:
    """Of a built-in that seems to have none. Some call a class's `__lt__`, `__eq__` or `__hash__`."""
    compares_objects = name in _COMPARING and any(not part.is_built_in for each in given for part in each.parts())
    return compares_objects or name == "sys.stdin" or any(each.without_none.name in _USED_UP for each in given)


def _mismatch(own: Type, wanted: Type) -> NoStandInError:
    return NoStandInError(f"a {own} is used where a {wanted} is too", "Keep each value to one type.")


def _with_hole(before: str, hole: str, value: Value, after: str, *, is_shown: bool) -> str:
    is_receiver, is_lent = after.startswith("."), before.endswith("&") and not before.endswith("&&")
    if is_lent and not is_receiver and value.is_reference:
        return before[:-1] + hole
    if value.is_place and not (is_receiver or is_lent or is_shown or value.type.is_copy):
        return f"{before}{hole}.clone()"
    stands_alone = re.search(r"([(\[,{;]|(?<![=!<>])=|\bif) ?$", before) and re.match(r"[)\],;]| \{| \}|$", after)
    needed = Rank.ATOM if is_receiver else Rank.LOOSE if stands_alone else Rank.PREFIX
    return before + (hole if value.rank >= needed else f"({hole})")


def _rank_of(template: str) -> Rank:
    bare, count = template, 1
    while count:
        bare, count = _BRACKETED.subn("", bare)
    return Rank.LOOSE if " " in bare else Rank.PREFIX if bare.startswith(("!", "-", "*")) else Rank.ATOM
