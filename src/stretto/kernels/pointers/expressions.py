"""Runs C's expressions on symbols. Whatever is not listed here is declined."""

import re
from abc import ABC, abstractmethod
from dataclasses import replace

from stretto.kernels.pointers import arithmetic, literals, liveness, memory, shapes
from stretto.kernels.pointers.polynomials import ONE, ZERO, Polynomial
from stretto.kernels.pointers.record import Record, Symbols
from stretto.kernels.pointers.shapes import Array, PointerTo, Scalar, Shape, Struct
from stretto.kernels.pointers.values import Address, Data, Element, Pointer, StructPointer, Value, Variable, Whole
from stretto.kernels.vector.inputs import NUMBERS
from stretto.rust import syntax
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import types
from stretto.rust.exact.function import Function
from stretto.rust.exact.inference import COMPARISONS
from stretto.rust.exact.scopes import Binding
from stretto.rust.exact.tree import Syntax

OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_COMPARED = {"<": int.__lt__, "<=": int.__le__, ">": int.__gt__, ">=": int.__ge__, "==": int.__eq__, "!=": int.__ne__}
_WRAPPING = {f"wrapping_{name}": sign for name, sign in zip(("add", "sub", "mul", "div", "rem"), "+-*/%", strict=True)}
_MOVES = ("offset", "add", "sub")


class Expressions(ABC):
    def __init__(self, function: Function, nest: Syntax, *, guesses_edges: bool) -> None:
        self.guesses_edges = guesses_edges
        self.host, self.function, self.nest = function, function, nest
        """`function` is a helper, while that is being run."""
        symbols = Symbols()
        self.record = Record(symbols, symbols.names)
        self.variables: dict[Variable, Value] = {}
        self.used: set[Value] = set()
        """What has been read from a variable."""
        self.condition: str | None = None
        """On the data, under which the code at hand runs."""

    @abstractmethod
    def compound(self, node: Syntax) -> Value:
        """Of an expression that has statements in it, or calls some."""

    def value(self, node: Syntax) -> Value:
        record, binding = self.record, self.function.binding(node)
        match node.kind:
            case "integer_literal" | "float_literal":
                return literals.value_of(self.function, node)
            case "identifier" if binding in self.variables:
                return self.variable(binding)
            case "identifier" if binding and liveness.is_out_of_reach(binding) and (given := self.given(binding)):
                return given
            case "identifier" | "scoped_identifier" if constant := self.function.type_of.constant(node):
                if self.function is not self.host and not self.host.can_name(constant):
                    raise DeclinedError(f"a helper uses `{constant.name}`, which has another name here")
                return self._argument(node.text if self.function is self.host else constant.name, self.kind(node))
            case "index_expression" if (element := self.element(node)) is not None:
                return self.variable(element)
            case "identifier" | "field_expression" | "index_expression":
                return self.loaded(self.address(node), node)
            case "unary_expression" if node.name == "*":
                return self.loaded(self.address(node), node)
            case "unary_expression":
                return arithmetic.prefixed(record, node.name, self.value(node["value"]))
            case "reference_expression" if node.name.startswith("&raw") or node.parent.kind == "type_cast_expression":
                return self.address(node["value"])
            case "type_cast_expression":
                return self._cast(node)
            case "binary_expression" if node.name in (*COMPARISONS, "&&", "||"):
                found = self.test(node, None)
                return found if isinstance(found, Data) else Data(str(found).lower(), "bool")
            case "binary_expression":
                return self.joined(self.value(node["left"]), node.name, self.value(node["right"]))
            case "method_call" if (callee := self.function.type_of.callee(node)) and callee.is_standard:
                return self._method(node)
        return self.compound(node)

    def variable(self, variable: Variable) -> Value:
        self.used.add(found := self.variables[variable])
        return found

    def is_own_array(self, node: Syntax) -> bool:
        return (binding := self.function.binding(node)) is not None and Element(binding, 0) in self.variables

    def element(self, node: Syntax) -> Element | None:
        if node.kind != "index_expression" or not self.is_own_array(node["value"]):
            return None
        array, index = self.function.scopes.of[node["value"]], self.value(node["index"])
        place = index.value.constant if isinstance(index, Whole) else None
        if place is None or Element(array, place) not in self.variables:
            raise DeclinedError(f"it is not known which element of `{array.name}` it takes")
        return Element(array, place)

    def given(self, binding: Binding) -> Value | None:
        """What a variable from before the nest holds, if that is a number or a pointer."""
        name = binding.node.text
        if self.function.type_of.exactly(binding.node).name in NUMBERS:
            return self._argument(name, self.kind(binding.node))
        shape = self._declared(binding)
        return memory.of_variable(self.record, name, shape.to) if isinstance(shape, PointerTo) else None

    def address(self, place: Syntax) -> Address:
        binding = self.function.binding(place)
        match place.kind:
            case "unary_expression" if place.name == "*":
                return self._pointer(place["value"])
            case "field_expression":
                return self._field(self.address(place["value"]), place.name)
            case "index_expression":
                return self._item(self.address(place["value"]), place["index"])
            case "identifier" if binding in self.variables:
                if isinstance(own := self.variable(binding), StructPointer) and own.is_copy:
                    return own
            case "identifier" if binding:
                return memory.of_place(self.record, place.text, self._declared(binding))
            case "identifier" if static := shapes.of_static(self.function, place):
                item = self.function.package.resolve([place.name], self.function.item)
                if self.function is self.host or (item and self.function.can_name(item) and self.host.can_name(item)):
                    return memory.of_place(self.record, place.text, static)
        raise DeclinedError(f"it has `{place.text[:40]}`, which a kernel cannot hold")

    def loaded(self, address: Address, node: Syntax) -> Value:
        is_certain = self.condition is None
        match address:
            case Pointer(to=Scalar()):
                return memory.number(self.record, address, self.kind(node), is_certain=is_certain)
            case Pointer(to=PointerTo() as shape):
                return memory.stored_pointer(self.record, address, shape, is_certain=is_certain)
            case StructPointer(to=Struct()):
                return replace(address, is_copy=True)
        raise DeclinedError("it copies an array or a struct of numbers")

    def test(self, node: Syntax, wanted: bool | None, *, is_decisive: bool = False) -> bool | Data:
        """Where it compares indexes, it is taken to come out as `wanted`, and the lender is told to check that.

        So is a test that stays the same, if it `is_decisive` for what the nest reads.
        """
        if node.kind == "unary_expression" and node.name == "!":
            found = self.test(node["value"], None if wanted is None else not wanted, is_decisive=is_decisive)
            return not found if isinstance(found, bool) else self.data(arithmetic.prefixed(self.record, "!", found))
        if node.kind == "binary_expression" and node.name in ("&&", "||"):
            return self._both(node, wanted, is_decisive=is_decisive)
        if node.kind == "binary_expression" and node.name in COMPARISONS:
            found = self._comparison(node, wanted, is_decisive=is_decisive)
        else:
            found = self.data(self.value(node))
        if isinstance(found, Data) and found.ahead and is_decisive and wanted is not None:
            self.record.steps.append(f"require({found.ahead})?;" if wanted else f"require(!({found.ahead}))?;")
            return wanted
        return found

    def difference(self, left: Value, right: Value) -> Polynomial | None:
        """By how much the right is larger, if both follow the loops."""
        if isinstance(left, Whole) and isinstance(right, Whole):
            return self.record.exact(right) - self.record.exact(left)
        if isinstance(left, Pointer) and isinstance(right, Pointer):
            return memory.distance(self.record, left, right)
        return None

    def joined(self, left: Value, operator: str, right: Value) -> Value:
        ring = arithmetic.unwound(self.record, left, right) if operator == "%" and self.guesses_edges else None
        return ring or arithmetic.joined(self.record, left, operator, right)

    def data(self, value: Value) -> Data:
        return arithmetic.data(self.record, value)

    def kind(self, node: Syntax) -> str:
        return literals.kind_of(self.function, node)

    def _both(self, node: Syntax, wanted: bool | None, *, is_decisive: bool) -> bool | Data:
        goes_on = node.name == "&&"
        if isinstance(left := self.test(node["left"], wanted, is_decisive=is_decisive), bool):
            return self.test(node["right"], wanted, is_decisive=is_decisive) if left == goes_on else left
        if any(map(liveness.is_assignment, node["right"].walk())):
            raise DeclinedError("it assigns within a test")
        outer, self.condition = self.condition, self.under(left.text if goes_on else f"!{left.text}")
        certain, right = self.record.certain, self.test(node["right"], wanted, is_decisive=is_decisive)
        self.condition, self.record.certain = outer, certain
        if isinstance(right, bool):
            return left if right == goes_on else right
        ahead = left.ahead and right.ahead and f"({left.ahead}) {node.name} ({right.ahead})"
        return Data(f"({left.text} {node.name[0]} {right.text})", "bool", ahead)

    def under(self, test: str) -> str:
        return f"({self.condition} & {test})" if self.condition else test

    def _comparison(self, node: Syntax, wanted: bool | None, *, is_decisive: bool) -> bool | Data:
        left, right, ahead = self.value(node["left"]), self.value(node["right"]), None
        is_steady = all(isinstance(each, Whole) and not each.value.positions for each in (left, right))
        if (is_steady or wanted is not None) and (gap := self.difference(left, right)) is not None:
            if gap.constant is not None:
                return _COMPARED[node.name](0, gap.constant)
            operator = node.name if wanted else OPPOSITES[node.name]
            if operator == "!=" and is_decisive and len(gap.positions) == 1 and gap.first.symbols:
                # As in `x == 0 || x == width - 1`.
                operator = ">" if isinstance(right, Whole) and right.value.constant is not None else "<"
            if not gap.positions:
                ahead = f"{gap.checked} {_mirrored(node.name)} 0"
            elif wanted is not None and operator not in ("==", "!="):
                self.record.assume(margin_of(gap, operator))
                return wanted
        return Data(f"({self.data(left).text} {node.name} {self.data(right).text})", "bool", ahead)

    def _argument(self, text: str, kind: str) -> Whole | Data:
        symbols = self.record.symbols
        symbols.numbers[name := symbols.name(text, text)] = kind, text
        if kind in types.INTEGERS:
            return self.record.ranging(name, kind)
        symbols.floats[name] = kind
        return Data(name, kind)

    def _declared(self, binding: Binding) -> Shape:
        written = binding.owner.get("type") if binding.is_whole else None
        if written is None or self.function is not self.host or self.nest.holds(binding.node):
            raise DeclinedError(f"the source does not show what `{binding.name}` is")
        return shapes.written_in(self.function, written.raw)

    def _item_of_list(self, node: Syntax) -> Shape | None:
        """c2rust makes a `Vec` of an array whose length is a variable. A nest that changes one is declined."""
        binding = self.function.binding(node)
        is_list = binding and binding not in self.variables and self.function.type_of(node).name == "Vec"
        written = binding.owner.get("type") if binding and is_list and binding.is_whole else None
        listed = written.raw.child_by_field_name("type_arguments") if written else None
        item = shapes.written_in(self.function, syntax.first_part(listed)) if listed else None
        return item if item and isinstance(shapes.innermost(item), Scalar) else None

    def _pointer(self, node: Syntax) -> Address:
        if not isinstance(found := self.value(node), Address):
            raise arithmetic.declined(found, f"`{node.text[:40]}` is not known to be a pointer")
        return found

    def _field(self, holder: Address, name: str) -> Address:
        if isinstance(holder, Pointer):
            if not isinstance(holder.to, Array) or name not in holder.to.fields:
                raise DeclinedError(f"the source does not show what the field `{name}` is")
            return replace(holder, at=holder.at + Polynomial.of(holder.to.fields.index(name)), to=holder.to.of)
        shape = shapes.of_field(self.function.package, holder.to, name)
        if holder.is_copy and isinstance(shape, Array | Struct):
            raise DeclinedError("it reaches into a copy of a struct")
        return memory.of_place(self.record, f"{holder.place}.{name}", shape)

    def _item(self, array: Address, index: Syntax) -> Address:
        if not isinstance(array.to, Array):
            raise DeclinedError("it indexes something that is no array")
        if isinstance(place := self.value(index), Whole):
            self.record.require(place.value, 0, array.to.length - 1)
        if isinstance(array, StructPointer):
            return StructPointer(f"{array.place}[{self._as_written(index, place)}]", array.to.of)
        return memory.moved(replace(array, to=array.to.of), place)

    def _as_written(self, index: Syntax, value: Value) -> str:
        """For the caller to find a struct by."""
        is_own = self.function is self.host and self.variables.keys().isdisjoint(self.host.bindings_in(index))
        if not is_own or not isinstance(value, Whole) or value.value.positions:
            raise DeclinedError("it goes through an array of structs")
        return index.text

    def _cast(self, node: Syntax) -> Value:
        value = self.value(node["value"])
        if not isinstance(value, Address):
            return arithmetic.cast(self.record, value, self.kind(node))
        shape = shapes.written_in(self.function, node["type"].raw)
        if not isinstance(shape, PointerTo):
            raise DeclinedError("it computes with a pointer")
        return memory.recast(value, shape.to)

    def _method(self, node: Syntax) -> Value:
        receiver, name, record = node["receiver"], node.name, self.record
        if name in _WRAPPING:
            return self.joined(self.value(receiver), _WRAPPING[name], self.value(node.arguments[0]))
        if name in ("as_ptr", "as_mut_ptr") and (item := self._item_of_list(receiver)):
            return memory.of_variable(record, f"{receiver.text}.{name}()", item)
        if name in ("as_ptr", "as_mut_ptr") and isinstance((array := self.address(receiver)).to, Array):
            return memory.recast(array, array.to.of)
        if name == "is_null" and isinstance(own := self._pointer(receiver), Pointer) and own.row is None:
            if own.at == ZERO:
                ahead = f"{own.root.address}.is_null()"
                record.symbols.floats[flag := record.symbols.name(ahead, f"{own.root.name}_is_null")] = "bool"
                record.define(flag, ahead)
                return Data(flag, "bool", flag)
        elif name in _MOVES:
            pointer, step = self._pointer(receiver), self.value(node.arguments[0])
            if isinstance(pointer, Pointer):
                return memory.moved(pointer, arithmetic.prefixed(record, "-", step) if name == "sub" else step)
            if (start := re.fullmatch(r"\(\*(.*)\)", pointer.place)) and not pointer.is_copy:
                return replace(pointer, place=f"(*{start[1]}.{name}({self._as_written(node.arguments[0], step)}))")
        raise DeclinedError(f"it has `{node.text[:40]}`, which a kernel cannot hold")


def margin_of(gap: Polynomial, operator: str) -> Polynomial:
    """It is at least 0 where a comparison holds whose right side is larger by `gap`."""
    margin = gap if operator.startswith("<") else -gap
    return margin if operator.endswith("=") else margin - ONE


def _mirrored(operator: str) -> str:
    return operator.translate(str.maketrans("<>", "><"))
