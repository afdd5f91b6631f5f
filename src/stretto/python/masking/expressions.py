"""Masks the expressions of one function."""

import ast
import math
import re
import string
import sys
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from stretto.python import stand_ins
from stretto.python.masking import calls, operators
from stretto.python.masking.program import Class, Function, name_in_rust
from stretto.python.masking.values import NoStandInError, NotYetTypedError, Value
from stretto.python.masking.writer import Writer
from stretto.python.types import BOOL, FUNCTION, INT, NONE, UNKNOWN, MixedTypesError, Type, merged

_CONSTANTS = {"sys.maxsize": sys.maxsize} | {
    f"{module.__name__}.{name}": value
    for module in (math, string)
    for name, value in vars(module).items()
    if isinstance(value, float | str) and not name.startswith("_")
}
_WITHOUT_EFFECTS = re.compile(
    r"len|min|max|abs|int|float|str|ord|chr|round|sum|pow|tuple|list|set|sorted|range|math\.\w+"
    r"|.*\.(lower|upper|strip|split|join|keys|values|format)"
)
_LONGEST_TUPLE = 8


@dataclass
class Variable:
    name: str
    site: Hashable
    masked: str
    is_reference: bool = False
    is_changed: bool = False
    may_be_unassigned: bool = False
    """If it is declared at the top of its function, for want of one assignment before all uses."""


class Expressions:
    def __init__(self, writer: Writer, function: Function) -> None:
        self.writer, self.program, self.function = writer, writer.program, function
        self.scope: dict[str, Variable] = {}
        self.is_incomplete = False
        """Whether the statement has been masked only for its type."""

    def value(self, node: ast.expr) -> Value:
        writer = self.writer
        match node:
            case ast.Constant(None):
                return replace(writer.rust("()", NONE), is_none=True)
            case ast.Constant(int() | float() | str() as constant):
                return writer.literal(constant)
            case ast.Name(name) if name in self.scope:
                return self._variable(self.scope[name], UNKNOWN)
            case ast.Name(name) if name in self.program.functions:
                return writer.rust("()", Type(FUNCTION + name))
            case ast.BinOp(left, kind, right):
                return operators.binary(writer, operators.NAMES[type(kind)], self.value(left), self.value(right))
            case ast.UnaryOp(ast.Not(), operand):
                return operators.negation(writer, self.test(operand))
            case ast.UnaryOp(ast.USub(), operand):
                return operators.negative(writer, self.value(operand))
            case ast.UnaryOp(ast.Invert(), operand):
                return writer.call("invert", self.value(operand))
            case ast.UnaryOp(ast.UAdd(), operand):
                return operators.negative(writer, operators.negative(writer, self.value(operand)))
            case ast.BoolOp():
                return self._first_that_decides(node)
            case ast.Compare(left, [kind], [right]):
                return self._comparison(left, kind, right)
            case ast.IfExp(test, body, orelse):
                if (tested := self.test(test)).constant is not None:
                    return self.value(body if tested.constant else orelse)
                return self._either(tested, self._branch(body, orelse), self._branch(orelse, body))
            case ast.List(items) | ast.Set(items) | ast.Tuple(items):
                return self.display(type(node).__name__.lower(), items)
            case ast.Dict(keys, values) if None not in keys:
                pairs = [ast.Tuple([key, value]) for key, value in zip(keys, values, strict=True) if key]
                return writer.call("dict", *[self.display("Iterator" if pairs else "list", pairs)][: len(pairs)])
            case ast.Subscript(whole, index):
                return self._item(whole, index)
            case ast.Attribute():
                return self._attribute(node)
            case ast.Call():
                return calls.masked(self, node)
        suggestion = "Call it by its name." if isinstance(node, ast.Name | ast.Lambda) else "Write it in a plainer way."
        raise NoStandInError(f"`{ast.unparse(node)[:60]}` cannot be transpiled as a value", suggestion)

    def test(self, node: ast.expr) -> Value:
        if not isinstance(node, ast.BoolOp):
            return self.writer.truth(self.value(node))
        is_and, tests = isinstance(node.op, ast.And), []
        for each in node.values:
            tests.append(self.test(each))
            if tests[-1].constant is (not is_and):  # what follows may make no sense for these types
                break
        return operators.logical(self.writer, is_and, tests)

    def bounds(self, node: ast.Slice) -> list[Value]:
        given = (node.lower or ast.Constant(None), node.upper or ast.Constant(None), node.step or ast.Constant(1))
        return [*map(self.value, given)]

    def object_of(self, node: ast.expr) -> tuple[Class, Value] | None:
        value = self.value(node)
        owner = self.program.classes.get(value.type.without_none.name)
        if value.type == NONE:
            raise NotYetTypedError
        return (owner, self.writer.converted(value, owner.type)) if owner else None

    def is_global(self, node: ast.expr) -> bool:
        """Whether it is a dotted name that starts with no variable."""
        return (
            self.is_global(node.value)
            if isinstance(node, ast.Attribute)
            else isinstance(node, ast.Name) and node.id not in self.scope
        )

    def nested_lists(self, node: ast.expr, column: ast.expr) -> list[Value] | None:
        """The operands of `rows[row][column]`."""
        if isinstance(node, ast.Subscript) and not (
            self.has_effects(column) or ast.Slice in (type(node.slice), type(column))
        ):
            rows = self.value(node.value)
            if [each.name for each in rows.type.parts()][:2] == ["list", "list"]:
                return [rows, self.value(node.slice), self.value(column)]
        return None

    def has_effects(self, *nodes: ast.expr) -> bool:
        """A harmless name may be that of the program's own code, or use up an iterator. Masking it tells."""
        callees = (ast.unparse(each.func) for node in nodes for each in ast.walk(node) if isinstance(each, ast.Call))
        if not all(map(_WITHOUT_EFFECTS.fullmatch, callees)):
            return True
        before = self.writer.effects
        for node in nodes:
            with suppress(NotYetTypedError, NoStandInError, MixedTypesError):  # masking it in earnest will say so
                _ = self.bounds(node) if isinstance(node, ast.Slice) else self.value(node)
        return self.writer.effects > before

    def _depends_on_order(self, part: ast.expr, whole: ast.expr) -> bool:
        """Rust works out the container first. That is the same one, unless it is made on the spot."""
        is_made = any(isinstance(each, ast.Call | ast.Slice) for each in ast.walk(whole))
        is_read = any(isinstance(each, ast.Call | ast.Subscript | ast.Attribute) for each in ast.walk(part))
        return (is_made and self.has_effects(part)) or (is_read and self.has_effects(whole))

    def _variable(self, variable: Variable, wanted: Type) -> Value:
        self.program.widen(self.function, variable.name, variable.site, wanted)
        held = self.program.type_of(self.function, variable.name, variable.site)
        value = Value(variable.masked, held, is_place=True, is_reference=variable.is_reference)
        if variable.may_be_unassigned:
            value = self.writer.rust("py::assigned({0})", held, value)
        return replace(value, widened=lambda wider: self._variable(variable, wider))

    def _comparison(self, left: ast.expr, kind: ast.cmpop, right: ast.expr) -> Value:
        match left, kind, right:
            case ast.Name() | ast.Constant(), ast.In() | ast.NotIn(), ast.Tuple(items) | ast.List(items) | ast.Set(
                items
            ):
                if 0 < len(items) <= _LONGEST_TUPLE and all(
                    isinstance(each, ast.Constant | ast.Name) for each in items
                ):
                    is_in = isinstance(kind, ast.In)
                    tests = [ast.Compare(left, [ast.Eq() if is_in else ast.NotEq()], [each]) for each in items]
                    return self.test(ast.BoolOp(ast.Or() if is_in else ast.And(), [*tests]))
            case _, ast.In() | ast.NotIn(), ast.Call(ast.Attribute(mapping, "keys"), []):
                right = mapping
        if isinstance(kind, ast.In | ast.NotIn) and self._depends_on_order(left, right):
            part, whole = self.value(left), self.value(right)
            found = self.writer.call("contains", whole, part, takes_second_first=True)
            return found if isinstance(kind, ast.In) else operators.negation(self.writer, found)
        return operators.comparison(self.writer, kind, self.value(left), self.value(right))

    def _first_that_decides(self, node: ast.BoolOp) -> Value:
        first, *rest = node.values
        if all(self.value(each).type == BOOL for each in node.values):
            return self.test(node)
        if self.has_effects(first):
            problem = f"`{ast.unparse(first)[:60]}` is both tested and used"
            raise NoStandInError(problem, "Put it in a variable first.")
        value, other = self.value(first), self.value(ast.BoolOp(node.op, rest) if rest[1:] else rest[0])
        if isinstance(node.op, ast.And):
            return self._either(self.test(first), other, value)
        return (
            self._either(self.test(first), self.writer.converted(value, value.type.without_none), other)
            if value.type != NONE
            else other
        )

    def _branch(self, node: ast.expr, other: ast.expr) -> Value:
        """A function that calls itself in one branch gets its type from the other."""
        try:
            return self.value(node)
        except NotYetTypedError:
            self.is_incomplete = True
            return self.value(other)

    def _either(self, test: Value, one: Value, other: Value, wanted: Type = UNKNOWN) -> Value:
        one, other = map(self.writer.storable, (one, other))
        common = merged(one.type, other.type, wanted)
        branches = (self.writer.converted(each, common) for each in (one, other))
        anchor = " as Int" * (common == INT and one.constant is not None and other.constant is not None)
        value = self.writer.rust(f"if {{0}} {{{{ {{1}}{anchor} }}}} else {{{{ {{2}} }}}}", common, test, *branches)
        return replace(value, widened=lambda wider: self._either(test, one, other, wider))

    def display(self, kind: str, nodes: Sequence[ast.expr]) -> Value:
        if any(isinstance(each, ast.Starred) for each in nodes):
            parts = [self.value(each.value if isinstance(each, ast.Starred) else ast.List([each])) for each in nodes]
            while len(parts) > 1:
                parts[:2] = [self.writer.call("itertools.chain", *parts[:2])]
            return self.writer.call(kind, parts[0])
        items = [self.writer.storable(self.value(each)) for each in nodes]
        holes = ", ".join(f"{{{place}}}" for place in range(len(items)))

        def at(wanted: Type) -> Value:
            is_fixed = wanted.name == "tuple"
            types = wanted.arguments if is_fixed else wanted.arguments * len(items)
            values = (self.writer.converted(*each) for each in zip(items, types, strict=True))
            template = (
                f"({holes}{',' * (len(items) == 1)})" if is_fixed else f"<{wanted.in_rust}>::from_iter([{holes}])"
            )
            if kind == "Iterator":
                template = f"py::each::<{wanted.arguments[0].in_rust}, {len(items)}>([{holes}])"
            if kind == "set" and len(items) > 2 and all(each.constant is not None for each in items):
                template = f"<{wanted.in_rust}>::of_literals([{holes}].into_iter())"
            return replace(self.writer.rust(template, wanted, *values), widened=at)

        if not items:
            return self.writer.call(kind)
        if kind == "tuple" and len(items) <= _LONGEST_TUPLE:
            return at(Type(kind, tuple(each.type for each in items)))
        return at(Type("vartuple" if kind == "tuple" else kind, (merged(*(each.type for each in items)),)))

    def _item(self, node: ast.expr, index: ast.expr) -> Value:
        if operands := self.nested_lists(node, index):
            return self.writer.call("getitem_twice", *operands)
        whole = self.value(node)
        if isinstance(index, ast.Slice):
            return self.writer.call("getslice", whole, *self.bounds(index))
        place, held = self.value(index), whole.type.without_none
        if (
            held.name == "tuple"
            and isinstance(place.constant, int)
            and -len(held.arguments) <= place.constant < len(held.arguments)
        ):
            return self._part(self.writer.converted(whole, held), place.constant % len(held.arguments))
        return self.writer.call("getitem", whole, place)

    def _part(self, whole: Value, place: int) -> Value:
        parts = whole.type.arguments
        if whole.type.name != "tuple":
            raise NotYetTypedError

        def widened(wider: Type) -> Value:
            return self._part(
                self.writer.converted(whole, Type("tuple", (*parts[:place], wider, *parts[place + 1 :]))), place
            )

        return replace(
            self.writer.rust(f"{{0}}.{place}", parts[place], whole), is_place=whole.is_place, widened=widened
        )

    def _attribute(self, node: ast.Attribute) -> Value:
        dotted = ast.unparse(node)
        if self.is_global(node):
            if (owner := self.program.classes.get(ast.unparse(node.value))) and (literal := owner.constant(node.attr)):
                return self.value(literal)
            if dotted in _CONSTANTS:
                return self.writer.literal(_CONSTANTS[dotted])
            if stand_ins.is_known(dotted):
                return self.writer.call(dotted)
        elif found := self.object_of(node.value):
            owner, value = found
            if node.attr not in owner.methods:
                if node.attr not in self.program.fields_of(owner) and (literal := owner.constant(node.attr)):
                    return self.value(literal)
                return self._field(owner, value, node.attr, UNKNOWN)
            if "property" in owner.methods[node.attr].decorators:
                return self.writer.invoke(owner.methods[node.attr], [value])
        raise NoStandInError(f"`{dotted[:60]}` cannot be transpiled as a value", "Write it in a plainer way.")

    def _field(self, owner: Class, value: Value, name: str, wanted: Type) -> Value:
        self.program.widen(owner, name, None, wanted)
        read = self.writer.rust(f"{{0}}.{name_in_rust(name)}.get()", self.program.type_of(owner, name), value)
        return replace(read, widened=lambda wider: self._field(owner, value, name, wider))
