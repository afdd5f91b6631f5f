"""Runs C's statements on symbols, with its helpers in place. Both sides of a test of the data are run."""

from abc import abstractmethod
from collections.abc import Sequence

from stretto.kernels.pointers import arithmetic, calls, edges, liveness, memory
from stretto.kernels.pointers.expressions import Expressions
from stretto.kernels.pointers.values import MOST_ELEMENTS, Data, Element, Pointer, Unset, Value, Variable, Whole
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import tree, types
from stretto.rust.exact.function import Function
from stretto.rust.exact.scopes import Binding
from stretto.rust.exact.tree import Syntax

_DEEPEST_CALL = 4
Site = tuple[Syntax, ...]
"""A node, after the calls that led to it."""


class Statements(Expressions):
    def __init__(self, function: Function, nest: Syntax, overruled: frozenset[Site] | None) -> None:
        """`overruled` are the guesses to turn round. With None, a clamp is computed like any other number."""
        super().__init__(function, nest, guesses_edges=overruled is not None)
        self.calls: Site = ()
        self.doubtful: dict[Site, None] = {}
        """The tests for which only a guess says which way they go away from the edges."""
        self._overruled = overruled or frozenset()

    @abstractmethod
    def loop(self, node: Syntax) -> None: ...

    def run(self, statements: Sequence[Syntax], *, may_return: bool = False) -> Value:
        """`may_return` if nothing of the helper follows them."""
        result: Value = Unset()
        for place, node in enumerate(statements):
            if node.kind == "return_expression" and may_return:
                return self.value(node.children[0]) if node.children else Unset()
            if node.kind == "if_expression" and may_return and _returns(node):
                return self._choice(node, statements[place + 1 :])
            is_idle = node.kind == "identifier" and node.role != "tail"  # c2rust writes `i += 1; i;`
            result = Unset() if is_idle else self.value(node)
        return result

    def compound(self, node: Syntax) -> Value:
        match node.kind:
            case "block" if not any(each.kind == "label" for each in node.children):
                return self.run(tree.statements(node))
            case "unsafe_block":
                return self.value(node.children[0])
            case "if_expression":
                return self._choice(node, None)
            case "call_expression":
                return self._call(node)
            case "while_expression" | "loop_expression":
                self.loop(node)
            case "let_declaration" if (own := self.function.binding([*node["pattern"].walk()][-1])) and own.is_whole:
                self._declare(own, node.get("value"))
            case "assignment_expression" | "compound_assignment_expr":
                self._assignment(node["left"], node.name.removesuffix("="), self.value(node["right"]))
            case "break_expression" | "continue_expression" | "return_expression":
                raise DeclinedError("it has a jump out of a loop")
            case _:
                raise DeclinedError(f"it has `{node.text[:40]}`, which a kernel cannot hold")
        return Unset()

    def _declare(self, binding: Binding, given: Syntax | None) -> None:
        if given is None or given.kind != "array_expression":
            self._set(binding, self.value(given) if given else Unset(f"`{binding.name}` is read before it is set"))
            return
        if (length := given.get("length")) is None:
            items = [*map(self.value, given.children)]
        else:
            count = min(int(length.text), MOST_ELEMENTS + 1) if length.text.isdigit() else 0
            items = [self.value(given.children[0])] * count
        if not 0 < len(items) <= MOST_ELEMENTS:
            raise DeclinedError(f"`{binding.name}` is an array of its own, and not a short one")
        self.variables[binding] = Unset(f"it copies or lends `{binding.name}`")
        for place, item in enumerate(items):
            self._set(Element(binding, place), item)

    def _set(self, variable: Variable, value: Value) -> None:
        if isinstance(value, Data):
            value = self.record.held(variable.name, value.text, value.kind)
        self.variables[variable] = value

    def _assignment(self, target: Syntax, operator: str, value: Value) -> None:
        if self.is_own_array(target):
            raise DeclinedError("it assigns a whole array")
        if (element := self.element(target)) is not None:
            self._set(element, self.joined(self.variable(element), operator, value) if operator else value)
            return
        if (binding := self.function.binding(target)) is not None:
            self._set(binding, self.joined(self.value(target), operator, value) if operator else value)
            return
        address = self.address(target)
        value = self.joined(self.loaded(address, target), operator, value) if operator else value
        memory.store(self.record, address, self.data(value), self.condition)

    def _choice(self, node: Syntax, rest: Sequence[Syntax] | None) -> Value:
        """With `rest`, a side may return, and otherwise goes on to that."""
        otherwise = [own for each in getattr(node.get("alternative"), "children", ()) for own in _statements_of(each)]
        sides = [_followed(side, rest or ()) for side in (tree.statements(node["consequence"]), otherwise)]
        wanted = edges.by_work(*sides)
        is_decisive = wanted is not None or edges.reaches_memory(sides[0])
        if wanted is None and (is_decisive or (self.guesses_edges and self._sets_indexes(node, sides))):
            site = (*self.calls, node)
            wanted = edges.by_movement(sides[0], sides[1], self._moves) != (site in self._overruled)
            self.doubtful[site] = None
        if isinstance(test := self.test(node["condition"], wanted, is_decisive=is_decisive), bool):
            return self.run(sides[not test], may_return=rest is not None)
        test = Data(self.record.held("test", test.text, "bool").text, "bool", test.ahead)
        before, outer, certain, ends = self.variables, self.condition, self.record.certain, []
        for side, holds in zip(sides, (test.text, f"!{test.text}"), strict=True):
            self.variables, self.condition = dict(before), self.under(holds)
            ends.append((self.run(side, may_return=rest is not None), self.variables, self.record.certain))
            self.condition, self.record.certain = outer, certain
        (first, one, reached), (second, other, also_reached) = ends
        self.record.certain = reached & also_reached
        self.variables = {key: self._merged(test, one[key], other[key]) for key in before}
        return self._merged(test, first, second)

    def _merged(self, test: Data, one: Value, other: Value) -> Value:
        if one is other:
            return one
        self.used |= {one, other}
        return arithmetic.chosen(self.record, test, one, other)

    def _sets_indexes(self, node: Syntax, sides: list[list[Syntax]]) -> bool:
        """Whether it may, since it gives or assigns an integer or a pointer."""
        nodes = [each for side in sides for statement in side for each in statement.walk()]
        given = [each.children[0] for each in nodes if each.kind == "return_expression" and each.children]
        given += [each["left"] for each in nodes if liveness.is_assignment(each)]
        return any(self.function.type_of.exactly(each).name not in types.FLOATS for each in given or [node])

    def _moves(self, node: Syntax) -> bool:
        own = self.variables.get(binding) if (binding := self.function.binding(node)) else None
        return bool(own.value.positions if isinstance(own, Whole) else isinstance(own, Pointer) and own.at.positions)

    def _call(self, node: Syntax) -> Value:
        helper, method = calls.helper_of(self.function, node), calls.method_for(self.function, node)
        if method is not None:
            given, *others = (self.data(self.value(each)) for each in node.arguments)
            return Data(f"{given.text}.{method}({', '.join(each.text for each in others)})", given.kind)
        if helper is None or len(self.calls) >= _DEEPEST_CALL or helper.item is self.host.item:
            raise DeclinedError(f"it calls `{node['function'].text}`, which a kernel cannot")
        arguments, caller, before = [*map(self.value, node.arguments)], self.function, set(self.variables)
        if helper.item is caller.item or not before.isdisjoint(helper.scopes.of.values()):
            raise DeclinedError(f"`{helper.item.name}` calls itself")
        self.function, self.calls = helper, (*self.calls, node)
        for parameter, argument in zip(helper.root["parameters"].children, arguments, strict=True):
            if (own := helper.binding([*parameter["pattern"].walk()][-1])) is None or not own.is_whole:
                raise DeclinedError(f"it calls `{helper.item.name}`, which a kernel cannot hold")
            self._set(own, argument)
        result = self.run(tree.statements(helper.root["body"]), may_return=True)
        self.function, self.calls = caller, self.calls[:-1]
        self.variables = {key: each for key, each in self.variables.items() if key in before}
        return result


def _statements_of(side: Syntax) -> list[Syntax]:
    return tree.statements(side) if side.kind == "block" else [side]


def _returns(node: Syntax) -> bool:
    return any(each.kind == "return_expression" for each in node.walk())


def _followed(side: list[Syntax], rest: Sequence[Syntax]) -> list[Syntax]:
    return side if side and side[-1].kind == "return_expression" else [*side, *rest]
