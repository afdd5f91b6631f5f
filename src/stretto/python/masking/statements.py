"""Masks the statements of one function. Control flow and variables are left to the transpiler."""

import ast
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from stretto.python import names, quirks
from stretto.python.masking import operators, scopes, texts
from stretto.python.masking.expressions import Expressions, Variable
from stretto.python.masking.program import Function, name_in_rust
from stretto.python.masking.values import NoStandInError, NotYetTypedError, Rank, Value, rust_string
from stretto.python.masking.writer import Writer, is_borrowed
from stretto.python.types import BOOL, FLOAT, INT, NONE, STR, UNKNOWN, MixedTypesError, Type, merged

_INSTEAD = {
    ast.Try: ("`try` with a handler that goes on", "Test for the case with `if` before it happens."),
    ast.With: ("`with`", "Use it only for one `open`."),
    ast.Match: ("`match`", "Use `if` and `elif`."),
}


@dataclass(frozen=True)
class Fault:
    line: int
    problem: str
    suggestion: str
    is_for_want_of_a_type: bool = False


class Statements(Expressions):
    def __init__(self, writer: Writer, function: Function, numbers: "count[int]") -> None:
        super().__init__(writer, function)
        self.lines: list[str] = []
        self.variables: list[Variable] = []
        self.faults: list[Fault] = []
        self._numbers, self._depth = numbers, 2
        self._fresh = names.FreshNames(names.mentioned(function.node))
        node = function.node
        for name in function.parameters:
            self._declare(name, None).is_reference = is_borrowed(function, name, self._widen(name, None, UNKNOWN))
        self.parameters = [*self.variables]
        for name in dict.fromkeys(names.bindings(node)):
            if scopes.declarations(node, name) is None:
                (variable := self._declare(name, None)).may_be_unassigned = True
                self._write(f"{variable.masked}: {quirks.OPAQUE_TYPE} = {writer.rust('None', UNKNOWN).text}")
        if self._block(node.body):
            with self._noting_faults(node):
                self._return(ast.Constant(None), is_last=True)

    def _block(self, statements: list[ast.stmt]) -> bool:
        """Gives whether it can reach its end."""
        outer, goes_on = dict(self.scope), True
        for statement in statements:
            if goes_on and not isinstance(statement, ast.Pass | ast.Import):
                self._write(f"m{statement.lineno}()")
                goes_on = self._statement(statement)
        self.scope = outer
        return goes_on

    def _inner(self, head: str, statements: list[ast.stmt]) -> bool:
        self._write(f"{head}:")
        self._depth += 1
        self._write("pass")
        goes_on = self._block(statements)
        self._depth -= 1
        return goes_on

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.If(_, body, orelse):
                if (test := self._test_of(node)).constant is not None:
                    return self._block(body if test.constant else orelse)
                return any([self._inner(f"if {test.text}", body), not orelse or self._inner("else", orelse)])
            case ast.While(body=body):
                if (test := self._test_of(node)).constant is not False:
                    self._inner(f"while {test.text}", body)
                return not test.constant or _breaks(body)
            case ast.For(ast.Name(name)):
                self._loop(node, name)
                return True
        with self._noting_faults(node):
            self._simple(node)
        return not isinstance(node, ast.Return | ast.Raise | ast.Break | ast.Continue)

    def _simple(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign([target], value) | ast.AnnAssign(target, value=ast.expr() as value):
                self._assignment(node, target, value)
            case ast.AugAssign(target, kind, value):
                self._update(node, target, operators.NAMES[type(kind)], value)
            case ast.Expr(value):
                self._do(self.value(value))
            case ast.Return(value):
                self._return(value or ast.Constant(None))
            case ast.Break() | ast.Continue():
                self._write(ast.unparse(node))
            case ast.Assert(test) if (holds := self.test(test)).constant is not True:
                self._do(self.writer.rust("py::require({0})", NONE, holds))
            case ast.Assert():
                pass
            case ast.Raise(ast.expr() as error):
                self._raise(error)
            case ast.Delete([ast.Subscript(whole, ast.Slice() as index)]):
                self._do(self.writer.call("delslice", self.value(whole), *self.bounds(index)))
            case ast.Delete([ast.Subscript(whole, index)]):
                self._do(self.writer.call("delitem", self.value(whole), self.value(index)))
            case _:
                what, suggestion = _INSTEAD.get(
                    type(node), (f"`{ast.unparse(node)[:60]}`", "Write it in a plainer way.")
                )
                raise NoStandInError(f"{what} cannot be transpiled", suggestion)

    def _test_of(self, node: ast.If | ast.While) -> Value:
        with self._noting_faults(node):
            return self.test(node.test)
        return Value("unknown", BOOL)

    def _loop(self, node: ast.For, name: str) -> None:
        outer, items, item = dict(self.scope), "unknown", UNKNOWN
        own = self._fresh.like(name) if name in self.scope else name
        with self._noting_faults(node):
            items, item = self._items_of(node.iter, self._widen(own, node, UNKNOWN))
            if self._widen(own, node, item) != item:
                raise NotYetTypedError
        copying = [ast.copy_location(ast.Assign([node.target], ast.Name(own)), node)] * (own != name)
        self._inner(f"for {self._declare(own, node).masked} in {items}", [*copying, *node.body])
        self.scope = outer

    def _items_of(self, node: ast.expr, wanted: Type) -> tuple[str, Type]:
        writer = self.writer
        match node:
            case ast.Call(ast.Name("range"), [_] | [_, _] as given) if wanted in (UNKNOWN, INT):
                start, stop = (writer.converted(self.value(each), INT) for each in [ast.Constant(0), *given][-2:])
                if start.constant is not None and stop.constant is not None:
                    stop = writer.rust("{0} as Int", INT, stop)
                    return f"range({start.text}, {stop.text})", INT
                return f"range({writer.grouped(start, Rank.SUM).text}, {writer.grouped(stop, Rank.SUM).text})", INT
            case ast.List([_, *_] as shown) | ast.Tuple([_, *_] as shown) if ast.Starred not in map(type, shown):
                items = self.display("Iterator", shown)
            case _:
                items = writer.call("iter", self.value(node))
        if items.type.name != "Iterator":  # a class's `__iter__` gives a kept iterator
            items = writer.call("iter", items)
        items = writer.converted(items, Type("Iterator", (merged(wanted, items.type.arguments[0]),)))
        return items.text, items.type.arguments[0]

    def _assignment(self, node: ast.stmt, target: ast.expr, source: ast.expr) -> None:
        match target, source:
            case ast.Name(name), _ if name not in self.scope:
                self._initialize(self._declare(name, node), source)
            case ast.Name(name), ast.BinOp(ast.Name(same), ast.Add() | ast.Sub() | ast.Mult() as kind, more) if (
                same == name and self.value(source).type in (INT, FLOAT, STR)
            ):
                self._update(node, target, operators.NAMES[type(kind)], more)
            case ast.Name(), _:
                self._store(target, self.value(source))
            case _:
                # Python works out the value first, and Rust the place.
                place = (each for each in ast.iter_child_nodes(target) if isinstance(each, ast.expr))
                if (not _is_steady_place(target) and self.has_effects(source)) or self.has_effects(*place):
                    source = self._held("value", (node, "value"), source)
                self._store(target, self.value(source))

    def _update(self, node: ast.stmt, target: ast.expr, name: str, source: ast.expr) -> None:
        writer = self.writer
        if isinstance(target, ast.Subscript | ast.Attribute) and self.has_effects(target.value):
            target = _with(target, value=self._held("whole", (node, "whole"), target.value))
        if isinstance(target, ast.Subscript) and not isinstance(target.slice, ast.Name | ast.Constant):
            target = _with(target, slice=self._held("index", (node, "index"), target.slice))
        old, more = self.value(target), self.value(source)
        in_place = f"i{name.rstrip('_')}"
        if old.type.without_none.name == "set" and self.program.freezes_sets:
            raise NoStandInError("this set may be frozen, and then is not changed in place", "Write `a = a | b`.")
        if old.type.without_none.name in ("list", "set") or writer.method(old.type, f"__{in_place}__"):
            result = writer.call(in_place, old, more)
            return self._do(result) if old.type.without_none.is_built_in else self._store(target, result)
        new = operators.binary(writer, name, old, more)
        if (
            not isinstance(target, ast.Name)
            or not old.is_place
            or new.type != old.type
            or name not in operators.ARITHMETIC
        ):
            return self._store(target, new)
        self.scope[target.id].is_changed = True
        if old.type == STR and name == "add" and target.id not in names.mentioned(source):
            return self._do(writer.rust("{0}.push(&{1})", NONE, old, writer.converted(more, STR)))
        if old.type in (INT, FLOAT):
            return self._do(
                writer.rust(
                    f"{{0}} {operators.ARITHMETIC[name][0]}= {{1}}", NONE, old, writer.converted(more, old.type)
                )
            )
        return self._store(target, new)

    def _store(self, target: ast.expr, value: Value) -> None:
        writer = self.writer
        match target:
            case ast.Name(name):
                variable = self.scope[name]
                variable.is_changed = True
                value = self._fitted(variable.name, variable.site, value)
                value = writer.rust("Some({0})", UNKNOWN, value) if variable.may_be_unassigned else value
                return self._write(f"{variable.masked} = {value.text}")
            case ast.Subscript(whole, ast.Slice() as index):
                return self._do(writer.call("setslice", self.value(whole), *self.bounds(index), value))
            case ast.Subscript(whole, index):
                operands = self.nested_lists(whole, index)
                name = "setitem_twice" if operands else "setitem"
                return self._do(writer.call(name, *(operands or map(self.value, (whole, index))), value))
            case ast.Attribute(whole, name) if not self.is_global(whole) and (found := self.object_of(whole)):
                if name not in found[0].methods and not found[0].constant(name):
                    value = writer.storable(value)
                    value = writer.converted(value, self.program.widen(found[0], name, None, value.type))
                    return self._do(writer.rust(f"{{0}}.{name_in_rust(name)}.set({{1}})", NONE, found[1], value))
        raise NoStandInError(f"an assignment to `{ast.unparse(target)[:60]}` cannot be transpiled", "Use a variable.")

    def _return(self, node: ast.expr, *, is_last: bool = False) -> None:
        value = self._fitted("return", None, self.value(node))
        if value.type != NONE:
            return self._write(f"return {value.text}")
        self._do(value)
        return None if is_last else self._write("return")

    def _raise(self, error: ast.expr) -> None:
        kind, given = (error.func, error.args) if isinstance(error, ast.Call) else (error, [])
        if ast.unparse(kind) == "SystemExit":
            self._do(self.writer.call("sys.exit", *map(self.value, given)))
            return self._do(self.writer.rust("unreachable!()", NONE))
        message = texts.shown(self.writer, self.value(given[0])) if given else self.writer.literal("")
        return self._do(self.writer.rust(f"py::raise({rust_string(ast.unparse(kind))}, {{0}})", NONE, message))

    def _held(self, stem: str, site: Hashable, source: ast.expr) -> ast.Name:
        self._initialize(variable := self._declare(self._fresh.like(stem), site), source)
        return ast.Name(variable.name)

    def _initialize(self, variable: Variable, source: ast.expr) -> None:
        value = self._fitted(variable.name, variable.site, self.value(source))
        self._write(f"{variable.masked}: {annotation(value.type)} = {value.text}")

    def _declare(self, name: str, site: Hashable) -> Variable:
        """Under a name that no other has, since a transpiler takes a second declaration for an assignment."""
        self.scope[name] = Variable(name, site, f"v{next(self._numbers)}")
        self.variables.append(self.scope[name])
        return self.scope[name]

    def _fitted(self, name: str, site: Hashable, value: Value) -> Value:
        value = self.writer.storable(value)
        return self.writer.owned(self.writer.converted(value, self._widen(name, site, value.type)))

    def _widen(self, name: str, site: Hashable, more: Type) -> Type:
        return self.program.widen(self.function, name, site, more)

    def _do(self, value: Value) -> None:
        if not (value.is_none or value.is_place or value.constant is not None):
            self._write(
                value.text
                if value.text.endswith(")") and value.rank != Rank.PREFIX
                else self.writer.rust("let _ = {0}", NONE, value).text
            )

    def _write(self, line: str) -> None:
        self.lines.append("    " * self._depth + line)

    @contextmanager
    def _noting_faults(self, node: ast.stmt) -> Iterator[None]:
        """The other statements may still tell the types that this one lacks."""
        self.is_incomplete = False
        try:
            yield
            if self.is_incomplete:
                raise NotYetTypedError
        except NoStandInError as error:
            self.faults.append(Fault(node.lineno, *error.args))
        except MixedTypesError as error:
            self.faults.append(Fault(node.lineno, "{} and {} are mixed".format(*error.args), "Keep to one type."))
        except NotYetTypedError:
            problem = "the type of a value here is not known"
            self.faults.append(Fault(node.lineno, problem, "Add a workload that runs this line.", True))


def annotation(held: Type) -> str:
    """Of any other type the transpiler is told only that there is one."""
    return str(held) if held in (INT, FLOAT, BOOL, NONE) else quirks.OPAQUE_TYPE


def _breaks(block: list[ast.stmt]) -> bool:
    return any(
        isinstance(each, ast.Break) or (isinstance(each, ast.If) and _breaks([*each.body, *each.orelse]))
        for each in block
    )


def _is_steady_place(target: ast.expr) -> bool:
    """Whether no call can change which place it is."""
    return not any(
        isinstance(each, ast.Call | ast.Subscript | ast.Attribute) for each in ast.walk(target) if each is not target
    )


def _with(node: ast.expr, **fields: ast.expr) -> ast.expr:
    return type(node)(**{**dict(ast.iter_fields(node)), **fields})
