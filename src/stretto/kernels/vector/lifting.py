"""Runs one function's expressions and statements on symbols. Whatever is not listed here is declined."""

import re

from stretto.kernels.vector import calls, memory, numbers, packs, streams, terms
from stretto.kernels.vector.inputs import NUMBERS, READABLE
from stretto.kernels.vector.terms import Kind, Term
from stretto.kernels.vector.trace import Trace
from stretto.kernels.vector.values import UNIT, Changing, Closure, Memory, Never, Outer, Present, Unknown, Value
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import accesses, tree, types, uses
from stretto.rust.exact.counting import Counting, counting
from stretto.rust.exact.function import Function
from stretto.rust.exact.tree import Syntax

_CONSTANT = re.compile(r"(?:std::)?(f32|f64)::consts::[A-Z_0-9]+")
_DESCRIPTIONS = {
    **dict.fromkeys(("while_expression", "loop_expression"), "a loop whose length is not known in advance"),
    **dict.fromkeys(("break_expression", "continue_expression", "return_expression"), "a jump out of a loop"),
    "macro": "a macro",
    "match_expression": "a `match`",
}


class Lifter:
    def __init__(self, trace: Trace, function: Function, depth: int = 0) -> None:
        """`depth` counts the calls between the nest and this function."""
        self.trace, self.function, self.depth = trace, function, depth

    def number(self, node: Syntax) -> Term:
        return memory.number(self.trace, self.place(node))

    def value(self, node: Syntax) -> Value:
        return self.loaded(self.place(node))

    def loaded(self, place: Value) -> Value:
        return memory.loaded(self.trace, place)

    def place(self, node: Syntax) -> Value:
        """An element or a variable is not read yet."""
        trace = self.trace
        match node.kind:
            case "identifier" | "scoped_identifier":
                return self._named(node)
            case "integer_literal" | "float_literal" | "boolean_literal":
                return self._literal(node)
            case "field_expression":
                return memory.member(trace, self.place(node["value"]), node.name)
            case "index_expression" if indexer := self.function.type_of.indexer(
                node, is_written=uses.mode(self.function, node) == "write"
            ):
                given = [memory.referenced(self.place(node["value"])), self.value(node["index"])]
                found = memory.dereferenced(calls.run_in_place(self, indexer, given, is_indexer=True))
                _settle(found, self.function.type_of(node))
                return found
            case "index_expression":
                return self.indexed(self.place(node["value"]), node["index"])
            case "reference_expression" if node.name in ("&", "&mut"):
                target = self.place(node["value"])
                if node.name == "&mut" and not isinstance(target, Memory | Outer | Changing):
                    raise DeclinedError("it lends out a variable to be changed")
                return memory.referenced(target)
            case "unary_expression" if node.name == "*":
                return memory.dereferenced(self.place(node["value"]))
            case "unary_expression":
                operand = self.number(node["value"])
                return (
                    numbers.negated(trace, operand)
                    if node.name == "-"
                    else Term("unary", operand.kind, (operand,), "!")
                )
            case "binary_expression":
                return self._binary(node)
            case "type_cast_expression":
                return self._cast(node)
            case "tuple_expression" | "unit_expression":
                return tuple(map(self.value, node.children))
            case "range_expression" if len(node.children) == 2:
                start, end = map(self.number, node.children)
                return streams.of_range(trace, start, end, is_inclusive=node.name == "..=")
            case "try_expression" if isinstance(tried := self.value(node["value"]), Present):
                return tried.inner
            case "closure_expression" if node.get("body"):
                return self._closure(node)
            case "method_call" | "call_expression" | "macro":
                return calls.call(self, node)
            case "block" if (access := accesses.access_at(self.function, node)) is not None:
                # A negative index becomes one that no list has, so its check fails.
                sequence, index = self.place(access.base), terms.cast(self.number(access.index), terms.USIZE)
                return memory.loaded(trace, memory.element(trace, sequence, index))
            case "block" if (access := accesses.lookup_at(self.function, node)) is not None:
                sequence, index = self.place(access.base), terms.cast(self.number(access.index), terms.USIZE)
                return Present(memory.loaded(trace, memory.element(trace, sequence, index)))
            case "block" if not any(part.kind == "label" for part in node.children):
                return self._statements(node, tree.statements(node))
        return self.statement(node)

    def statement(self, node: Syntax) -> Value:
        match node.kind:
            case "let_declaration" if packs.is_added(node):
                pass
            case "let_declaration" if not node.get("alternative"):
                self.bind(node["pattern"], self.annotated(self._first_value(node), node.get("type")))
            case "assignment_expression" if node["right"].kind == "array_expression" and not node["right"].get(
                "length"
            ):
                self._assign_each(node["left"], node["right"])
            case "assignment_expression" if node["left"].kind == "tuple_expression":
                if not isinstance(given := self.value(node["right"]), tuple) or len(given) != len(
                    node["left"].children
                ):
                    raise DeclinedError("it has a pattern that a kernel cannot hold")
                values = [memory.number(self.trace, each) for each in given]
                for target, value in zip(node["left"].children, values, strict=True):
                    self._assign(target, "", value)
            case "assignment_expression":
                self._assign(node["left"], "", self.number(node["right"]))
            case "compound_assignment_expr":
                before, right = dict(self.trace.variables), self.number(node["right"])
                if self.trace.assigned_since(before):
                    raise DeclinedError("which side of an assignment runs first depends on their types")
                self._assign(node["left"], node.name.removesuffix("="), right)
            case "if_expression":
                otherwise = node.get("alternative")
                return self.trace.branch(
                    self.number(node["condition"]),
                    lambda: self.value(node["consequence"]),
                    lambda: self.value(otherwise.children[0]) if otherwise else UNIT,
                )
            case "for_expression":
                stream = streams.iterated(self.trace, self.value(node["value"]))
                streams.run(self.trace, stream, counter_name(node["pattern"]), lambda item: self._trip(node, item))
            case "while_expression" if (counted := counting(self.function, node)) is not None:
                self._count_up(node, counted)
            case "return_expression" if node.children and calls.is_error(self.function, node.children[0]):
                return self.trace.rule_out()
            case _:
                raise DeclinedError(f"it has {_DESCRIPTIONS.get(node.kind, 'code that a kernel cannot hold')}")
        return UNIT

    def indexed(self, sequence: Value, index: Syntax) -> Value:
        if index.kind != "range_expression":
            return memory.element(self.trace, sequence, self.number(index))
        if not index.children:
            return memory.dereferenced(sequence)
        if index.name != "..":
            raise DeclinedError("it slices with an inclusive range")
        has_start, has_end = index.children[0].outer_start == index.start, index.children[-1].outer_end == index.end
        start = self.number(index.children[0]) if has_start else terms.count(0)
        end = self.number(index.children[-1]) if has_end else memory.length(self.trace, sequence)
        return memory.part(self.trace, sequence, start, end)

    def bind(self, pattern: Syntax, value: Value, *, is_named: bool = True) -> None:
        if (binding := self.function.binding(pattern)) is not None:
            if is_named and isinstance(value, Term) and not value.name:
                value.name = pattern.name
            self.trace.variables[binding] = value
        elif pattern.kind == "mut_pattern":
            self.bind(pattern.children[-1], value)
        elif pattern.kind == "reference_pattern":
            self.bind(pattern.children[-1], memory.copied(self.trace, value))
        elif pattern.kind == "tuple_pattern" and isinstance(value, tuple) and len(value) == len(pattern.children):
            for part, own in zip(pattern.children, value, strict=True):
                self.bind(part, own)
        elif pattern.kind != "wildcard_pattern":
            raise DeclinedError("it has a pattern that a kernel cannot hold")

    def annotated(self, value: Value, written: Syntax | None) -> Value:
        """A written type settles an open number. It must not be one that the value is coerced to."""
        if written is not None and written.text != "_":
            _settle(value, self.function.types.read(written.raw))
        return value

    def _first_value(self, declaration: Syntax) -> Value:
        given, written = declaration.get("value"), declaration.get("type")
        if given is None:
            return Unknown("a variable is read before it is assigned")
        name = self.function.types.read(written.raw).name if written else ""
        if name in NUMBERS and self.function.type_of.standard_function(given) == "Default::default":
            return terms.default(Kind(name))
        return self.value(given)

    def _statements(self, block: Syntax, statements: list[Syntax]) -> Value:
        result: Value = UNIT
        for place, statement in enumerate(statements):
            if self._ends(block, statement):
                return self.value(statement.children[0]) if statement.children else UNIT
            taken = tree.statements(statement["consequence"]) if statement.kind == "if_expression" else []
            if taken and self._ends(block, taken[-1]) and not statement.get("alternative"):
                return self._guarded(block, statement["condition"], taken, statements[place + 1 :])
            result = self.value(statement)
        return result if block.tail or isinstance(result, Never) else UNIT

    def _guarded(self, block: Syntax, condition: Syntax, taken: list[Syntax], rest: list[Syntax]) -> Value:
        """`if .. { continue; }` makes the rest of the block an `else`."""
        return self.trace.branch(
            self.number(condition), lambda: self._statements(block, taken), lambda: self._statements(block, rest)
        )

    def _ends(self, block: Syntax, statement: Syntax) -> bool:
        is_jump = tree.only_ends(block, statement)
        return is_jump and not any(calls.is_error(self.function, part) for part in statement.children)

    def _trip(self, loop: Syntax, item: Value) -> None:
        self.bind(loop["pattern"], item)
        self.value(loop["body"])

    def _count_up(self, loop: Syntax, counted: Counting) -> None:
        if counted.counter not in self.trace.variables:
            raise DeclinedError(f"`{counted.counter.name}` carries a value from one output to the next")
        start, end = self.number(loop["condition"]["left"]), self.number(counted.end)
        stream = streams.of_range(self.trace, start, end, is_inclusive=counted.is_inclusive)
        del self.trace.variables[counted.counter]

        def trip(item: Value) -> None:
            self.trace.variables[counted.counter] = item
            self._statements(loop["body"], counted.statements)

        streams.run(self.trace, stream, counter_name(counted.counter.node), trip)
        # No kernel runs a loop that is empty.
        self.trace.variables[counted.counter] = stream.item(stream.trips)

    def _assign_each(self, target: Syntax, array: Syntax) -> None:
        """`force = [x, y, z]`. Rust has seen to it that the lengths agree."""
        parts, place = list(map(self.number, array.children)), self.place(target)
        if self.function.binding(target) is not None:
            raise DeclinedError("it writes to a list")
        for number, part in enumerate(parts):
            self._store(memory.element(self.trace, place, terms.count(number)), part)

    def _store(self, place: Value, value: Term) -> None:
        if not isinstance(place, Memory) or place.type.name not in NUMBERS:
            raise DeclinedError("it writes to a list")
        place.term.kind.join(value.kind)
        self.trace.write(place, value)

    def _assign(self, target: Syntax, operator: str, value: Term) -> None:
        binding, place = self.function.binding(target), self.place(target)
        if isinstance(place, Outer):
            raise DeclinedError(f"`{place.place.name}` carries a value from one output to the next")
        if operator:
            value = numbers.operate(self.trace, operator, memory.number(self.trace, place), value)
        if binding is not None and isinstance(place, Term | Unknown):
            if isinstance(place, Term):
                place.kind.join(value.kind)
            elif (declared := self.function.type_of.of_binding(binding).name) in NUMBERS:
                value.kind.join(Kind(declared))
            self.trace.variables[binding] = value
        elif binding is not None:
            raise DeclinedError("it points a reference elsewhere")
        else:
            self._store(place, value)

    def _named(self, node: Syntax) -> Value:
        function, inputs = self.function, self.trace.inputs
        if (binding := function.binding(node)) is not None:
            if binding in self.trace.variables:
                return self.trace.variables[binding]
            if self.depth:
                raise DeclinedError(f"`{binding.name}` is used after the closure that had it has returned")
            return inputs.of_place(uses.Place(binding), function.type_of.of_binding(binding))
        found, path = function.type_of(node), function.type_of.path_of(node)
        if (constant := function.type_of.constant(node)) is not None:
            caller = inputs.function
            if function is not caller and not caller.can_name(constant):
                raise DeclinedError(f"a helper uses `{constant.name}`, which has another name here")
            if found.is_reference and found.referent.name not in types.SEQUENCES:
                raise DeclinedError(f"`{constant.name}` is not a number or a list of numbers")
            term = inputs.take(node.text if function is caller else constant.name, found)
            return Memory(term, found.referent, found.is_reference) if term.kind.name == terms.SEQUENCE else term
        if found.name in NUMBERS:
            return Term("literal", Kind(found.name), text=node.text)
        if (known := _CONSTANT.fullmatch("::".join(path))) and path[0] == "std":
            return Term("literal", Kind(known[1]), text=known[0])
        if len(path) == 2 and path[0] in NUMBERS:
            return Closure(lambda given: calls.of_type(self, path[0], path[1], given))
        raise DeclinedError(f"it uses `{node.text}`, which a kernel cannot")

    def _literal(self, node: Syntax) -> Term:
        name = self.function.type_of(node).name
        if name not in NUMBERS:
            raise DeclinedError(f"it computes with `{name}`")
        kind, digits = Kind(name), node.text.removesuffix(name).rstrip("_")
        (self.trace.helpers_literals if self.depth else self.trace.literals)[node] = kind
        is_whole = kind.is_float and not re.search(r"\.\d|[eE]", digits)
        return Term("literal", kind, text=f"{digits.rstrip('.')}.0" if is_whole else digits)

    def _binary(self, node: Syntax) -> Value:
        first = self.place(node["left"])
        if isinstance(first, Present) and node.name in ("==", "!="):
            if not isinstance(second := self.place(node["right"]), Present):
                raise DeclinedError("it compares an `Option` that a kernel cannot follow")
            return terms.binary(node.name, *(memory.number(self.trace, each.inner) for each in (first, second)))
        left = memory.number(self.trace, first)
        if node.name not in ("&&", "||"):
            return numbers.operate(self.trace, node.name, left, self.number(node["right"]))
        needed = left if node.name == "&&" else terms.negation(left)
        # As a branch, because it may assign or fail.
        both = self.trace.branch(needed, lambda: self.number(node["right"]), lambda: left)
        is_selected = isinstance(both, Term) and both.op == "select" and both.operands[0] is needed
        return terms.binary(node.name[0], left, both.operands[1]) if isinstance(both, Term) and is_selected else both

    def _cast(self, node: Syntax) -> Term:
        source, target = node["value"], self.function.type_of(node).name
        operand, kind = self.number(source), Kind(target)
        if target not in NUMBERS:
            raise DeclinedError("it casts to something other than a number")
        # Rust lets a cast's type reach a literal under it, but not through a variable or an operator.
        while source.kind == "unary_expression" and source.name != "*":
            source = source["value"]
        if operand.kind.is_open and source.kind in ("block", "if_expression"):
            raise DeclinedError("the type of a literal under a cast is not clear")
        if source.kind.endswith("_literal") and operand.kind.is_open and operand.kind.is_float == kind.is_float:
            operand.kind.join(kind)
            return operand
        return terms.cast(operand, kind)

    def _closure(self, node: Syntax) -> Closure:
        if node.is_move_closure and any(each.is_assignable for each in self.function.free_variables(node)):
            raise DeclinedError("a `move` closure has its own copy of a variable")
        parameters = node["parameters"].children
        kinds: dict[Syntax, Kind] = {}

        def call(arguments: list[Value]) -> Value:
            before = set(self.trace.variables)
            for parameter, argument in zip(parameters, arguments, strict=True):
                if isinstance(argument, Term):  # a closure has one signature for all its calls
                    kinds.setdefault(parameter, argument.kind).join(argument.kind)
                is_typed = parameter.kind == "parameter"
                self.annotated(argument, parameter.get("type") if is_typed else None)
                self.bind(parameter["pattern"] if is_typed else parameter, argument)
            result = self.annotated(self.value(node["body"]), node.get("return_type"))
            self.trace.variables = {key: each for key, each in self.trace.variables.items() if key in before}
            return result

        return Closure(call, counter_name(parameters[0]) if parameters else "")


def counter_name(pattern: Syntax) -> str:
    is_counter = pattern.kind == "identifier" and len(pattern.name) <= 2 and pattern.name.isalpha()
    return pattern.name if is_counter else "k"


def _settle(value: Value, written: types.Type) -> None:
    held = written.referent
    if isinstance(value, tuple) and held.name == "tuple":
        for part, own in zip(value, held.arguments, strict=True):
            _settle(part, own)
    elif isinstance(value, Present) and held.name in ("Option", "Result"):
        _settle(value.inner, held.argument())
    elif isinstance(value, Term) and held.name in READABLE:
        value.kind.join(Kind(held.name))
    elif isinstance(value, Memory | Outer):
        names = {value.type.referent.name, held.name}
        if not (len(names) == 1 or names <= types.SEQUENCES or names <= NUMBERS):
            raise DeclinedError("a value is coerced to a type that the source does not show")
    elif not isinstance(value, Changing | Unknown | Never):
        raise DeclinedError("it has a type that the source does not show")
