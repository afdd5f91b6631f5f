"""Reads one function's expressions and statements into a region. Whatever is not listed here is declined."""

from collections.abc import Set
from typing import NoReturn

from stretto.kernels.regions import calls, expressions, layouts, memory, outside, patterns
from stretto.kernels.regions.arithmetic import Arithmetic
from stretto.kernels.regions.builder import UNSET, Label, Trip
from stretto.kernels.regions.expressions import Expr, apply
from stretto.kernels.regions.inputs import Inputs
from stretto.kernels.regions.memory import Memory
from stretto.kernels.regions.placement import TRIPS
from stretto.kernels.regions.shapes import Shapes
from stretto.kernels.regions.streams import Streams
from stretto.kernels.regions.values import (
    NOTHING,
    UNIT,
    VARIANT,
    Cell,
    Closure,
    Maybe,
    Record,
    Ref,
    Stream,
    Text,
    Value,
    referent,
    tuple_of,
)
from stretto.kernels.vector.inputs import EXACT_NUMBERS
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import accesses, tree, types
from stretto.rust.exact.counting import Counting, counting
from stretto.rust.exact.function import Function
from stretto.rust.exact.items import Item
from stretto.rust.exact.scopes import Binding
from stretto.rust.exact.tree import Syntax
from stretto.rust.exact.types import Type

_MOST_IN_VARIABLES = 9


class Reading:
    """What all the functions of one region share."""

    def __init__(self, host: Function, paced: Syntax | None, shapes: Shapes, real_copies: Set[object]) -> None:
        self.paced = paced
        """The outermost loop, if it can change sides between two trips."""
        self.inputs = Inputs(host, shapes)
        self.memory = Memory(self.inputs, real_copies)
        self.builder = self.memory.builder
        self.arithmetic = Arithmetic(self.builder, self.inputs, checks_overflow=host.package.checks_overflow)
        self.streams = Streams(self.memory, self.arithmetic)
        self.callees: set[Item] = set()
        self.at: tuple[Function, Syntax] | None = None
        """The statement that is being read, which a refusal names."""


class Lowering:
    def __init__(self, reading: Reading, function: Function, depth: int = 0) -> None:
        self.reading, self.function, self.depth = reading, function, depth
        self.memory, self.builder = reading.memory, reading.builder
        self.variables: dict[Binding, Value] = {}
        self.generics: dict[str, Type] = {}
        self._trips: dict[Syntax, Trip] = {}
        self._returns: dict[Syntax, Label] = {}

    def number(self, node: Syntax) -> Expr:
        return self.memory.number(self.place(node))

    def value(self, node: Syntax) -> Value:
        return self.memory.loaded(self.place(node), node)

    def type_of(self, node: Syntax) -> Type:
        return self.function.type_of.exactly(node).substituted(self.generics)

    def place(self, node: Syntax) -> Value:
        if self.function.type_of.runs_deref(node):
            raise DeclinedError("it goes through a pointer that a region cannot follow")
        match node.kind:
            case "identifier" | "scoped_identifier" | "mention":
                if (binding := self.function.binding(node)) is None:
                    return outside.item(self, node)
                return self.variables.get(binding) or outside.variable(self, binding)
            case "string_literal" | "raw_string_literal" if not node.text.startswith(("b", "c")):
                return Text((node.text,))
            case "integer_literal" | "float_literal" | "boolean_literal":
                return expressions.literal(node.text, self.type_of(node).name)
            case "field_expression":
                return memory.member(self.place(node["value"]), node.name)
            case "index_expression":
                return calls.indexed(self, node)
            case "reference_expression" if node.name in ("&", "&mut"):
                found = self.place(node["value"])
                return Ref(self.memory.kept(found) if node.name == "&mut" and isinstance(found, Expr) else found)
            case "unary_expression" if node.name == "*":
                found = self.place(node["value"])
                return memory.dereferenced(found) if self.is_reference(node) else referent(found)
            case "unary_expression" if node.name == "-" and node["value"].kind.endswith("_literal"):
                return apply("neg", expressions.literal(node["value"].text, self.type_of(node).name))
            case "unary_expression":
                if isinstance(referent(given := self.value(node["value"])), Record):
                    return calls.overloaded(self, node, [given])
                operand = self.memory.number(given)
                return self.reading.arithmetic.negated(operand) if node.name == "-" else apply("not", operand)
            case "binary_expression":
                return self._binary(node)
            case "type_cast_expression" if (kind := self.type_of(node).name) in EXACT_NUMBERS:
                return expressions.cast(self._discriminant(node["value"]), kind)
            case "tuple_expression" | "unit_expression":
                return tuple_of(*map(self.value, node.children))
            case "array_expression":
                return self._array(node)
            case "struct_expression":
                return self._struct(node)
            case "range_expression" if len(node.children) == 2:
                return self.reading.streams.of_range(*map(self.number, node.children), is_inclusive=node.name == "..=")
            case "try_expression" if isinstance(tried := self.value(node["value"]), Maybe):
                self.builder.branch(self.memory.presence(tried), lambda: UNIT, lambda: self._return(node, NOTHING))
                return tried.inner
            case "closure_expression" if node.get("body"):
                return self._closure(node)
            case "method_call" | "call_expression" | "macro":
                return calls.call(self, node)
            case "block" if (access := accesses.access_at(self.function, node)) is not None:
                # A negative index becomes one that no list has, so its check fails.
                listed, index = self.place(access.base), expressions.cast(self.number(access.index), "usize")
                found = self.memory.item(listed, index)
                return Ref(found) if self.type_of(node).is_reference else self.memory.loaded(found, node)
            case "block" if not any(part.kind == "label" for part in node.children):
                return self._statements(node, tree.statements(node))
        return self._statement(node)

    def _statement(self, node: Syntax) -> Value:
        match node.kind:
            case "let_declaration" if not node.get("alternative"):
                self.bind(node["pattern"], self._first_value(node))
            case "let_declaration":
                fits = patterns.matched(self, node["pattern"], self.value(node["value"]))
                self.builder.branch(fits, lambda: UNIT, lambda: self.value(node["alternative"]))
            case "assignment_expression":
                value = self.value(node["right"])
                self.memory.store(self._target(node["left"]), value)
            case "compound_assignment_expr" if self.type_of(node["left"]).name in EXACT_NUMBERS:
                right, place = self.number(node["right"]), self.place(node["left"])
                self.memory.store(
                    place, self.reading.arithmetic.operate(node.name[:-1], self.memory.number(place), right)
                )
            case "compound_assignment_expr":
                calls.overloaded(self, node, [Ref(self.place(node["left"])), self.value(node["right"])])
            case "if_expression":
                otherwise = node.get("alternative")
                return self.builder.branch(
                    self.test(node["condition"]),
                    lambda: self.value(node["consequence"]),
                    lambda: self.value(otherwise.children[0]) if otherwise else UNIT,
                )
            case "match_expression" if arms := [each for each in node["body"].children if each.kind == "match_arm"]:
                return patterns.chosen(self, self.value(node["value"]), arms)
            case "for_expression" | "while_expression" | "loop_expression":
                self._loop(node)
            case "break_expression" | "continue_expression" if all(each.kind == "label" for each in node.children):
                trip = self._trip_of(node)
                self.builder.jump(trip.left if node.kind == "break_expression" else trip.ended)
            case "return_expression":
                is_own = any(each in self._returns for each in node.ancestors())
                self._return(node, self.value(node.children[0]) if node.children and is_own else UNIT)
            case _:
                raise DeclinedError("it has code that a region cannot hold")
        return UNIT

    def _return(self, node: Syntax, value: Value) -> NoReturn:
        """From the region's own function, that is for the program's loop to do."""
        owner = next(each for each in node.ancestors() if each.kind in ("closure_expression", "function_item"))
        if owner not in self._returns:
            self.builder.give_up()
        self.builder.jump(self._returns[owner], value)

    def body_of(self, owner: Syntax) -> Value:
        """Of a function or a closure."""
        self._returns[owner] = label = Label()
        self.builder.returns.append(label)
        try:
            return self.builder.block(label, lambda: self.value(owner["body"]))
        finally:
            self.builder.returns.pop()

    def bind(self, pattern: Syntax, value: Value) -> None:
        patterns.matched(self, pattern, value)

    def empty(self, found: Type) -> Value:
        """A list with no items, or a number or a struct that has not been given its value."""
        if found.name not in ("Vec", *EXACT_NUMBERS):
            raise DeclinedError("it makes something whose type is not known to be a number or a list")
        return self.blank(found)

    def blank(self, found: Type) -> Value:
        def number(kind: str, path: layouts.Path) -> Value:
            return self.memory.new_buffer(kind) if layouts.EACH in path else Cell(expressions.zero(kind))

        def length(path: layouts.Path) -> Cell:
            return Cell(UNSET if layouts.EACH in path else expressions.NONE)

        return layouts.layout_of(_with_copies(found), self.function.types, number, length)

    def is_reference(self, node: Syntax) -> bool:
        if (found := self.type_of(node)) == types.UNKNOWN:
            raise DeclinedError(f"the type of `{node.text}` is not known")
        return found.is_reference

    def test(self, condition: Syntax) -> Expr:
        if condition.kind == "let_condition":
            return patterns.matched(self, condition["pattern"], self.value(condition["value"]))
        return self.number(condition)

    def _discriminant(self, node: Syntax) -> Expr:
        """Or the number itself."""
        is_enum = layouts.variants_of(self.type_of(node).referent, self.function.types)
        return self.memory.number(memory.member(self.place(node), VARIANT)) if is_enum else self.number(node)

    def _first_value(self, declaration: Syntax) -> Value:
        if (given := declaration.get("value")) is not None:
            return self.value(given)
        return self.empty(self.type_of(list(declaration["pattern"].walk())[-1]))

    def _target(self, node: Syntax) -> Value:
        return tuple_of(*map(self._target, node.children)) if node.kind == "tuple_expression" else self.place(node)

    def _statements(self, block: Syntax, statements: list[Syntax]) -> Value:
        result: Value = UNIT
        for place, statement in enumerate(statements):
            self.reading.at = self.function, statement
            if tree.only_ends(block, statement) and (
                statement.kind != "return_expression" or block.parent in self._returns
            ):
                return self.value(statement.children[0]) if statement.children else UNIT
            taken = tree.statements(statement["consequence"]) if statement.kind == "if_expression" else []
            if taken and tree.only_ends(block, taken[-1]) and not statement.get("alternative"):
                return self._guarded(block, statement["condition"], taken, statements[place + 1 :])
            result = self.value(statement) if statement is block.tail else (self.place(statement), UNIT)[1]
        return result

    def _guarded(self, block: Syntax, condition: Syntax, taken: list[Syntax], rest: list[Syntax]) -> Value:
        """`if .. { continue; }` makes the rest of the block an `else`, which is simpler than a jump."""
        return self.builder.branch(
            self.test(condition), lambda: self._statements(block, taken), lambda: self._statements(block, rest)
        )

    def _loop(self, loop: Syntax) -> None:
        done = self.builder.let(expressions.NONE, "done") if loop is self.reading.paced else None

        def trip(item: Value | None, own: Trip) -> None:
            self._trips[loop] = own
            if item is not None:
                self.bind(loop["pattern"], item)
            elif test := loop.get("condition"):
                self.builder.branch(self.number(test), lambda: UNIT, lambda: self.builder.jump(own.left))
            self.value(loop["body"])

        if loop.kind == "for_expression":
            items = self._trips_left(loop["value"]) if done else self.value(loop["value"])
            stream = self.reading.streams.iterated(items, loop)
            if stream.flattens and "break" in loop.text:
                raise DeclinedError("it breaks out of a loop over joined iterators")
            self.reading.streams.run(stream, trip, done=done)
        elif (counted := counting(self.function, loop)) is not None and "break" not in loop.text:
            self._count_up(loop, counted, done)
        else:
            self.builder.repeat(None, lambda own: trip(None, own), done=done)

    def _trips_left(self, written: Syntax) -> Stream:
        """The program's own loop may have done some."""
        kind, is_inclusive = self.type_of(written.children[0]), written.name == "..="
        names = (f"*{TRIPS}.{each}()" if is_inclusive else f"{TRIPS}.{each}" for each in ("start", "end"))
        start, end = (self.memory.number(self.reading.inputs.take(each, kind)) for each in names)
        return self.reading.streams.of_range(start, end, is_inclusive=is_inclusive)

    def _count_up(self, loop: Syntax, counted: Counting, done: Expr | None) -> None:
        counter, streams = self.place(loop["condition"]["left"]), self.reading.streams
        stream = streams.of_range(
            self.memory.number(counter), self.number(counted.end), is_inclusive=counted.is_inclusive
        )

        def trip(item: Value, _: Trip) -> None:
            self.memory.store(counter, item)
            self._statements(loop["body"], counted.statements)
            self.memory.store(counter, stream.item(expressions.NONE))  # so that no trip hands it to the next

        streams.run(stream, trip, done=done)
        self.memory.store(counter, stream.item(done or stream.trips))

    def _trip_of(self, jump: Syntax) -> Trip:
        label = jump.children[0].text if jump.children else ""
        loops = (each for each in jump.ancestors() if each.kind in tree.LOOPS)
        loop = next((each for each in loops if not label or each.children[0].text == label), None)
        if loop is None or loop not in self._trips:
            raise DeclinedError("it jumps out of the loop")
        return self._trips[loop]

    def _binary(self, node: Syntax) -> Value:
        kinds, known = [self.type_of(each).referent for each in node.children], self.function.types
        if node.name in ("==", "!=") and all(
            layouts.variants_of(each, known) and known.is_builtin(each) for each in kinds
        ):
            return apply(node.name, *map(self._discriminant, node.children))
        if node.name not in ("&&", "||") and any(each.name not in EXACT_NUMBERS for each in kinds):
            operands = list(map(self.value, node.children))
            # The compiler does not say what a call of a closure gives.
            if all(isinstance(each, Expr) for each in operands):
                return self.reading.arithmetic.operate(node.name, *map(self.memory.number, operands))
            return calls.overloaded(self, node, operands)
        left = self.number(node["left"])
        if node.name not in ("&&", "||"):
            return self.reading.arithmetic.operate(node.name, left, self.number(node["right"]))
        sides = (lambda: self.number(node["right"]), lambda: expressions.constant("bool", node.name == "||"))
        return self.builder.branch(left, *(sides if node.name == "&&" else sides[::-1]))

    def _array(self, node: Syntax) -> Value:
        if (written := node.get("length")) is None:
            return tuple_of(*map(self.value, node.children), is_array=True)
        item, length = self.value(node.children[0]), self.number(written)
        if length.integer is None or length.integer > _MOST_IN_VARIABLES:
            return self.memory.filled(length, item, is_array=True)
        return tuple_of(*(self.memory.loaded(item, node) for _ in range(length.integer)), is_array=True)

    def _struct(self, node: Syntax) -> Value:
        if (declared := layouts.fields_of(self.type_of(node), self.function.types)) is None:
            raise DeclinedError("it makes something other than a struct of plain data")
        fields: dict[str, Value] = {}
        for each in node["body"].children:
            if each.kind == "base_field_initializer":
                base, missing = self.place(each.children[0]), [name for name, _ in declared if name not in fields]
                fields |= {name: self.memory.loaded(memory.member(base, name), each) for name in missing}
            elif each.kind in ("field_initializer", "shorthand_field_initializer"):
                fields[each.children[0].text] = self.value(each.children[-1])
        return Record(fields)

    def _closure(self, node: Syntax) -> Closure:
        if node.is_move_closure and any(each.is_assignable for each in self.function.free_variables(node)):
            raise DeclinedError("a `move` closure has its own copy of a variable")
        captured = dict(self.variables)

        def call(arguments: list[Value]) -> Value:
            inner = Lowering(self.reading, self.function, self.depth)
            inner.variables, inner.generics = dict(captured), self.generics
            for parameter, argument in zip(node["parameters"].children, arguments, strict=True):
                inner.bind(parameter["pattern"] if parameter.kind == "parameter" else parameter, argument)
            return inner.body_of(node)

        return Closure(call)


def _with_copies(found: Type, *, is_in_list: bool = False) -> Type:
    """A list of shared references holds copies of what they point to, which cannot change while it lives."""
    if found.name == "&" and is_in_list:
        return _with_copies(found.argument(), is_in_list=True)
    if found.name not in ("Vec", "tuple"):
        return found
    is_in_list |= found.name == "Vec"
    return Type(found.name, tuple(_with_copies(each, is_in_list=is_in_list) for each in found.arguments))
