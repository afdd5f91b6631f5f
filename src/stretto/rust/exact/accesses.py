"""Reads an element access in any transpiler's spelling, and an index as a variable plus a constant."""

from dataclasses import dataclass

from stretto.rust.exact import tree, types
from stretto.rust.exact.function import Function
from stretto.rust.exact.scopes import Binding
from stretto.rust.exact.tree import Syntax

_UNWRAPS = ("expect", "unwrap", "unwrap_or_default")
_BY_DEFAULT = ("i32", "{integer}")
INDEX_TYPES = ("i32", "u32", "i64", "isize", "usize")


@dataclass(frozen=True)
class Access:
    """Where `index` is neither negative nor past the end, `node` gives that element of `base` and does nothing else."""

    node: Syntax
    base: Syntax
    index: Syntax


@dataclass(frozen=True)
class Offset:
    """An index that is `variable + constant`, or the constant alone."""

    variable: Syntax | None
    constant: int


def is_index_type(function: Function, name: str) -> bool:
    """An integer whose type is not written may have 128 bits, of which a cast to `usize` would drop half."""
    return name in INDEX_TYPES or (name == "{integer}" and not function.package.has_wide_integers)


def access_at(function: Function, node: Syntax) -> Access | None:
    if node.kind == "block":
        return _Block(function, node).access()
    direct = _direct(function, node)
    return Access(node, direct[0], _without_casts(function, direct[1])) if direct else None


def lookup_at(function: Function, block: Syntax) -> Access | None:
    """Of a block that gives `Some` with a copy of the element."""
    return _Block(function, block).access(is_optional=True)


def _direct(function: Function, node: Syntax, *, is_optional: bool = False) -> tuple[Syntax, Syntax] | None:
    if node.kind == "index_expression" and not is_optional:
        base, index = node.children
    elif function.is_standard_call(node, *(("cloned", "copied") if is_optional else _UNWRAPS)):
        getter = node if is_optional else node["receiver"]
        if function.is_standard_call(getter, "cloned", "copied"):
            getter = getter["receiver"]
        if not function.is_standard_call(getter, "get"):
            return None
        base, index = getter["receiver"], getter.arguments[0]
    else:
        return None
    is_sequence = function.type_of(base).referent.name in types.SEQUENCES
    return (base, index) if is_sequence and function.type_of(index).name in types.INTEGERS else None


class _Block:
    """Follows a block that counts a negative index from the end, along the path of an index that is not negative."""

    def __init__(self, function: Function, block: Syntax) -> None:
        self._function, self._block = function, block
        self._followed: set[Binding] = set()
        self._tested: list[Syntax] = []

    def access(self, *, is_optional: bool = False) -> Access | None:
        *lets, last = self._block.children or [self._block]
        if not lets or last.role != "tail" or any(part.kind != "let_declaration" for part in lets):
            return None
        end = self._follow(last)
        if end.kind == "reference_expression" and end.name == "&":
            end = end["value"]
        elif self._function.is_standard_call(end, "clone"):
            end = end["receiver"]
        if (direct := _direct(self._function, end, is_optional=is_optional)) is None:
            return None
        base, index = map(self._follow, direct)
        is_only_access = {binding.owner for binding in self._followed} == set(lets)
        return Access(self._block, base, index) if is_only_access and set(self._tested) <= {index} else None

    def _follow(self, node: Syntax) -> Syntax:
        node = _without_casts(self._function, node)
        binding = self._function.binding(node)
        if binding and binding.owner.parent is self._block and binding.value and self._is_only_a_name(binding):
            self._followed.add(binding)
            return self._follow(binding.value)
        if node.kind == "if_expression" and (otherwise := node.get("alternative")):
            test, branch = node["condition"], otherwise.children[0]
            is_sign_test = test.name == "<" and tree.integer_value(test["right"]) == 0
            if is_sign_test and branch.tail and len(branch.children) == 1:
                self._tested.append(self._follow(test["left"]))
                return self._follow(branch.tail)
        return node

    def _is_only_a_name(self, binding: Binding) -> bool:
        """Its annotation may be what keeps a number from being an `i32`."""
        type_of = self._function.type_of
        is_open = binding.value is not None and type_of(binding.value).name == "{integer}"
        return not binding.is_assignable and not (is_open and type_of.of_binding(binding).name not in _BY_DEFAULT)


def _without_casts(function: Function, node: Syntax) -> Syntax:
    """Without those that keep the value of every valid index."""
    while node.kind == "type_cast_expression":
        source, target = function.type_of(node["value"]).name, function.type_of(node).name
        if not is_index_type(function, source) or target not in (source, "usize", "isize", "i64"):
            break
        node = node["value"]
    return node


def offset_of(function: Function, index: Syntax) -> Offset | None:
    if (constant := tree.integer_value(index)) is not None:
        return Offset(None, constant)
    if (variable := _variable(function, index)) is not None:
        return Offset(variable, 0)
    operator, left, right = _arithmetic(function, index) or ("", index, index)
    if operator == "+" and tree.integer_value(left) is not None:
        left, right = right, left
    variable, constant = _variable(function, left), tree.integer_value(right)
    if not operator or variable is None or constant is None:
        return None
    return Offset(variable, constant if operator == "+" else -constant)


def _variable(function: Function, node: Syntax) -> Syntax | None:
    while node.kind == "type_cast_expression" and function.type_of(node["value"]) == function.type_of(node):
        node = node["value"]
    is_named = function.binding(node) is not None or function.type_of.constant(node) is not None
    return node if is_named and is_index_type(function, function.type_of(node).name) else None


def _arithmetic(function: Function, node: Syntax) -> tuple[str, Syntax, Syntax] | None:
    """A sum or a difference, with an operator or with a method such as `py_add` whose body is that operator."""
    if node.kind == "binary_expression" and node.name in ("+", "-"):
        return node.name, node["left"], node["right"]
    if node.kind != "method_call" or len(node.arguments) != 1 or len(callees := function.type_of.callees(node)) != 1:
        return None
    method = Function(function.package, callees[0])
    body, operands = method.root["body"], method.scopes.parameters
    if len(body.children) != 1 or body.tail is None or body.tail.kind != "binary_expression":
        return None
    is_plain_operator = [method.binding(part) for part in body.tail.children] == operands and None not in operands
    is_same_type = function.type_of(node) == function.type_of(node["receiver"])
    if is_plain_operator and is_same_type and body.tail.name in ("+", "-"):
        return body.tail.name, node["receiver"], node.arguments[0]
    return None
