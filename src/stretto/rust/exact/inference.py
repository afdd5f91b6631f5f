"""The types and callees of a function's expressions: the compiler's, or else those that the source spells out.

The second kind are for what edits have written. They also show which numbers take their type from some other place.
"""

import re

from stretto.rust.compiler.printed import Definition
from stretto.rust.exact import library, types
from stretto.rust.exact.annotations import Annotations, generic_names
from stretto.rust.exact.compiled import Fact
from stretto.rust.exact.declarations import Declarations
from stretto.rust.exact.items import Item
from stretto.rust.exact.library import Method
from stretto.rust.exact.recall import AfterEdits, AsCompiled
from stretto.rust.exact.scopes import Binding, Scopes
from stretto.rust.exact.tree import Syntax
from stretto.rust.exact.types import UNKNOWN, Type, reference
from stretto.rust.prelude import SUPPORT_MODULE
from stretto.rust.syntax import field, parts, path_segments, text

COMPARISONS = frozenset(("==", "!=", "<", "<=", ">", ">="))
_LITERALS = {
    "string_literal": types.STR,
    "raw_string_literal": types.STR,
    "char_literal": types.CHAR,
    "boolean_literal": types.BOOL,
}
_LIMITS = ("MAX", "MIN", "INFINITY", "NEG_INFINITY", "NAN")
_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
_WRAPPERS = {"Option": "Some", "Result": "Ok"}
_CONSTRUCTORS = ("new", "default", "with_capacity")


class Inference:
    def __init__(
        self, package: Declarations, item: Item, scopes: Scopes, hidden: set[str], recall: AsCompiled | AfterEdits
    ) -> None:
        self._package, self._item, self._scopes, self.recall = package, item, scopes, recall
        self._facts: dict[Syntax, Fact | None] = {}
        self.annotations = Annotations(package, item, hidden)
        self._known: dict[Syntax | Binding, Type] = {}

    def __call__(self, node: Syntax) -> Type:
        if node not in self._known:
            self._known[node] = UNKNOWN  # a variable's type may be sought in an expression that uses it
            inferred = self._infer(node)
            compiled = self._compiled_type(node)
            self._known[node] = (compiled if inferred.is_known else self._as_open_as_its_parts(node, compiled)).beside(
                inferred
            )
        return self._known[node]

    def of_binding(self, binding: Binding) -> Type:
        if binding not in self._known:
            self._known[binding] = UNKNOWN
            found = self._known[binding] = _part_for(binding.node, binding.pattern, self._matched(binding))
            compiled = self.recall.type_of(binding) or UNKNOWN
            self._known[binding] = compiled.beside(found)
            if not found.is_known or found.name == "{integer}":
                self._known[binding] = compiled.beside(self._completed_by_uses(binding, found))
        return self._known[binding]

    def exactly(self, node: Syntax) -> Type:
        """With the type that each open number has come to, where the compiler has said."""
        binding = self._scopes.of.get(node)
        compiled = (self.recall.type_of(binding) or UNKNOWN) if binding else self._compiled_type(node)
        return compiled if compiled.is_known else self(node)

    def is_typed_by_context(self, node: Syntax) -> bool:
        """Whether it might have another type in another place, as `text.into()` or `text.parse().unwrap()` would."""
        while node.kind == "try_expression" or node.calls(*library.UNWRAPS, "ok", "map_err"):
            node = node.children[0]
        if node.kind not in ("method_call", "call_expression", "block", "if_expression", "match_expression"):
            return False
        return self._infer(node).name == "?"

    def callee(self, call: Syntax) -> Definition | None:
        """The compiler's. For a method of a trait it is the trait's, and not that of an `impl`."""
        return fact.callee if (fact := self._fact(call)) else None

    def runs_deref(self, node: Syntax) -> bool:
        """Whether code of the crate's, or of a library's, may be what leads from it to a field, a method or a value."""
        return (fact := self._fact(node)) is not None and fact.runs_deref

    def _fact(self, node: Syntax) -> Fact | None:
        if node not in self._facts:
            self._facts[node] = self.recall.fact(node)
        return self._facts[node]

    def _as_open_as_its_parts(self, node: Syntax, compiled: Type) -> Type:
        """A generic function or a `match` may hand an open number on."""
        if compiled == UNKNOWN:
            return compiled
        is_call = node.kind in ("method_call", "call_expression")
        given = (
            node.children
            if is_call
            else [each for each in node.walk() if each.kind.endswith("_literal") or each in self._scopes.of]
        )
        open_ones = {part.name for each in given for part in self(each).parts()} & types.OPEN_NUMBERS
        exact = {part.name for each in given if self(each).has_open_number for part in self.exactly(each).parts()}
        families = {"{integer}": types.INTEGERS, "{float}": types.FLOATS}
        is_exact = node.kind in ("field_expression", "index_expression", "struct_expression")
        chosen = {name: Type(own) for own in open_ones for name in families[own] if name in exact and not is_exact}
        return compiled.substituted(chosen)

    def _compiled_type(self, node: Syntax) -> Type:
        if node in self._scopes.of or (fact := self._fact(node)) is None:
            return UNKNOWN
        # Others go by this to tell that it is no plain field or referent.
        if node.kind == "field_expression":
            return UNKNOWN if self.runs_deref(node["value"]) else fact.type
        if node.kind == "unary_expression" and fact.callee and node.name == "*":
            return UNKNOWN
        callee = self._package.function_for(fact.callee) if fact.callee else None
        is_retyped = (
            fact.callee
            and callee
            and callee.name == fact.callee.name
            and _result_of(callee) != _result_of(self._package.before_edits(callee))
        )
        return UNKNOWN if is_retyped else fact.type

    def standard_method(self, call: Syntax) -> Method | None:
        """None if it may be anything else, such as a method that the crate's own trait adds to a standard type."""
        receiver = self(call["receiver"])
        owner = receiver.referent
        if (callee := self.callee(call)) is not None:
            if not callee.is_standard or self.runs_deref(call["receiver"]):
                return None
        elif call.name in self._package.unread_methods or self._implementations(call.name, owner):
            return None
        if owner.name == "Box" and owner.argument().name in types.VIEWS and call.name not in ("clone", "into_iter"):
            owner = owner.argument()
        if call.name == "clone" and self.annotations.is_plain(owner):
            # A reference to something that cannot be cloned is itself what gets cloned.
            is_unsized = receiver.argument().name in types.VIEWS
            return Method("read", receiver.argument() if receiver.is_reference and not is_unsized else receiver, False)
        if call.name == "to_owned" and receiver.is_reference and receiver.argument().is_reference:
            return None  # it copies the inner reference
        if call.name == "into_iter" and (item := item_of(receiver)) != UNKNOWN:
            return Method("take", Type("iter", (item,)), False)
        return library.METHODS.get(owner.name, {}).get(call.name)

    def callees(self, call: Syntax) -> list[Item]:
        """The package's functions that a call may reach. There are several where a literal's type is open."""
        if call.kind == "method_call" and self.runs_deref(call["receiver"]):
            return []
        if (callee := self.callee(call)) is not None:
            own = self._package.function_for(callee)
            if own is not None and own.name == callee.name:
                return [own]
            if not self._package.is_own_unit(callee) and (callee.is_inherent or not callee.is_standard):
                return []
        if call.kind == "method_call":
            owner = self(call["receiver"]).referent
            if call.name in self._package.unread_methods or call.name in library.METHODS.get(owner.name, ()):
                return []
            found = self._implementations(call.name, owner)
            is_ambiguous = any(self._target(item) == UNKNOWN for item in found)
            is_ambiguous |= owner.name.startswith("crate::") and call.name in library.TAKE_SELF_IN_TRAITS
            return [] if is_ambiguous else [item for item in found if self._accepts(item, call.arguments)]
        path = self.path_of(call["function"])
        if len(path) == 2 and (owner := self.annotations.named(path[:1])).name.startswith("crate::"):
            found = self._implementations(path[1], owner)
            # One of the type's own that a macro makes would come before a trait's.
            may_be_hidden = any(each.trait or each.attributes.is_conditional for each in found)
            return [] if may_be_hidden and self._package.macro_may_make(path[1]) else found
        item = self._package.resolve(path, self._item) if path else None
        return [item] if item and item.node.type == "function_item" else []

    def path_of(self, node: Syntax) -> list[str]:
        """Empty unless the node names something outside the function."""
        if node.kind not in ("identifier", "scoped_identifier") or node in self._scopes.of:
            return []
        path = path_segments(node.raw)
        return [] if path[0] in self.annotations.hidden else path

    def standard_function(self, call: Syntax) -> str:
        """Its last two segments, as in `Vec::new`, or ""."""
        path = self.path_of(call["function"]) if call.kind == "call_expression" else []
        return "::".join(path[-2:]) if path and self._package.is_standard(path, self._item) else ""

    def standard_step(self, node: Syntax) -> Type | None:
        """The result of a path such as `f64::max`, where a standard method hands it built-in items."""
        path, call = self.path_of(node), node.parent
        if len(path) != 2 or path[0] not in types.SCALARS | types.TEXTS or node.role != "argument":
            return None
        is_given_data = call.kind == "method_call" and self.annotations.is_builtin(self(call["receiver"]).argument())
        if not is_given_data or not self._package.is_standard(path[:1], self._item) or self.may_be_shadowed(path[1]):
            return None
        if path[1] == "from":
            return Type(path[0])
        method = library.METHODS[path[0]].get(path[1])
        is_known = method is not None and method.receiver != "write" and path[1] != "parse"
        return method.result.substituted({"Self": Type(path[0])}) if method and is_known else None

    def is_constructor(self, call: Syntax) -> bool:
        """Whether it makes one of the package's tuple structs or variants."""
        path = self.path_of(call["function"]) if call.kind == "call_expression" else []
        if path and (item := self._package.resolve(path, self._item)) is not None:
            return item.node.type == "struct_item"
        item = self._package.resolve(path[:-1], self._item) if path[1:] else None
        variants = parts(field(item.node, "body")) if item and item.node.type == "enum_item" else []
        return any(each.type == "enum_variant" and text(field(each, "name")) == path[-1] for each in variants)

    def constant(self, node: Syntax) -> Item | None:
        item = self._package.resolve(path, self._item) if (path := self.path_of(node)) else None
        return item if item and item.node.type == "const_item" else None

    def parameter_types(self, callee: Item) -> list[Type]:
        """Without `self`."""
        read = Annotations(self._package, callee).read
        written = [part for part in parts(field(callee.node, "parameters")) if part.type == "parameter"]
        return [read(field(part, "type")).without_generics for part in written]

    def indexer(self, access: Syntax, *, is_written: bool) -> Item | None:
        """The `index` or `index_mut` of the package's that this expression calls."""
        owner = self(access["value"]).referent
        found = self._implementations("index_mut" if is_written else "index", owner)
        is_own = owner.name.startswith("crate::") and self.callee(access) and not self.runs_deref(access["value"])
        found = [each for each in found if self.parameter_types(each) == [self.exactly(access["index"])]]
        return found[0] if is_own and len(found) == 1 and self._is_of_standard_trait(found[0]) else None

    def operand_types(self, method: Item) -> list[Type]:
        """Those of `self`, without any reference, and of its parameters."""
        return [self._target(method), *self.parameter_types(method)]

    def operator(self, operation: Syntax) -> Item | None:
        """The package's method behind `+` or the like, if it is for values and not for references."""
        name = _OPERATORS.get(operation.name.removesuffix("="), "?") + "_assign" * operation.name.endswith("=")
        operands = list(map(self.exactly, operation.children))
        name = "neg" if name == "sub" and len(operands) == 1 else name
        found = [each for each in self._implementations(name, operands[0]) if self.operand_types(each) == operands]
        found = [each for each in found if each.impl and field(each.impl, "type").type != "reference_type"]
        return found[0] if len(found) == 1 and self._is_of_standard_trait(found[0]) else None

    def equalities(self, comparison: Syntax) -> list[Item]:
        """The `eq` and `ne` that `==` or `!=` may call, if its operands' type has only ones that are written out."""
        left, right = (self(each).referent for each in comparison.children)
        item = self.annotations.definition(left) if left == right and not left.arguments else None
        if item is None or comparison.name not in ("==", "!=") or "$" in self._package.customised:
            return []
        found = [each for name in ("eq", "ne") for each in self._implementations(name, left)]
        is_whole = "PartialEq" not in item.attributes.derives and {"eq", "ne"}.isdisjoint(self._package.unread_methods)
        return found if is_whole and all(map(self._is_of_standard_trait, found)) else []

    def may_be_shadowed(self, name: str) -> bool:
        """Whether a call of this standard method, on any type that has it, might reach a trait of the crate's."""
        owners = [owner for owner, methods in library.METHODS.items() if name in methods] or list(library.METHODS)
        found = (item for owner in owners for item in self._implementations(name, Type(owner)))
        return name in self._package.unread_methods or any(not self._is_of_standard_trait(item) for item in found)

    def _implementations(self, name: str, owner: Type) -> list[Item]:
        def may_be_for(item: Item) -> bool:
            if (target := self._target(item)) != UNKNOWN:
                return _may_be(target, owner, loosely=True)
            is_for_own_type = (own := self._package.only_item(item.owner)) and own.node.type != "type_item"
            is_extension = bool(item.trait) and not is_for_own_type and not self._is_of_standard_trait(item)
            return is_extension or _is_blanket(item)

        is_named = owner != UNKNOWN and not owner.is_generic and not owner.name.startswith("::")
        return list(filter(may_be_for, self._package.methods.get(name, ()))) if is_named else []

    def _target(self, method: Item) -> Type:
        assert method.impl is not None
        return Annotations(self._package, method).read(field(method.impl, "type")).referent.without_generics

    def _is_of_standard_trait(self, method: Item) -> bool:
        trait = method.impl.child_by_field_name("trait") if method.impl else None
        return trait is not None and self._package.is_standard(path_segments(trait), method)

    def _accepts(self, callee: Item, arguments: list[Syntax]) -> bool:
        """Rules out an overload only by a number of another type."""
        pairs = zip(self.parameter_types(callee), map(self, arguments), strict=False)
        return all(
            _may_be(wanted, given) or given.name not in types.NUMBERS or wanted == UNKNOWN for wanted, given in pairs
        )

    def _matched(self, binding: Binding) -> Type:
        """The type of the value that its whole pattern is matched with."""
        owner = binding.owner
        annotated = self.annotations.read(written.raw) if (written := owner.get("type")) else UNKNOWN
        match owner.kind:
            case "self_parameter":
                own = self.annotations.named(["Self"])
                return Type("&mut" if "mut" in owner.text else "&", (own,)) if owner.text.startswith("&") else own
            case "let_declaration" | "let_condition" if value := owner.get("value"):
                if not written:
                    return self(value)
                return annotated if annotated.is_known else annotated.completed_by(self(value))
            case "for_expression":
                return item_of(self(owner["value"]))
            case "match_arm":
                return self(owner.parent.parent["value"])
            case "closure_expression":
                return self._closure_parameter(owner, binding.pattern)
        return annotated

    def _closure_parameter(self, closure: Syntax, pattern: Syntax) -> Type:
        call = closure.parent
        if self.standard_function(call) == "array::from_fn":
            return Type("usize")
        if call.kind != "method_call" or closure.role != "argument" or self.standard_method(call) is None:
            return UNKNOWN
        receiver = self(call["receiver"]).referent
        if receiver.name in types.MAPS or receiver.name in types.TEXTS:
            return UNKNOWN
        if call.name in library.TAKES_TWO_REFERENCES or call.name in library.TAKES_REFERENCE:
            return reference(receiver.argument())
        if call.name == "fold" and pattern is closure["parameters"].children[0]:
            return self(call.arguments[0])
        return receiver.argument() if call.name in library.TAKES_ITEM else UNKNOWN

    def _completed_by_uses(self, binding: Binding, found: Type) -> Type:
        for use in binding.uses:
            if use.role == "left" and use.parent.kind == "assignment_expression":
                found = found.completed_by(self._afresh(use.parent["right"]))
            elif (call := use.called_with("push", "insert")) and found.name in ("Vec", *types.MAPS, *types.SETS):
                given = call.arguments[-len(found.arguments) :]
                found = found.completed_by(Type(found.name, tuple(map(self._afresh, given))))
        return found

    def _afresh(self, node: Syntax) -> Type:
        """Forgets the incomplete answers that it gets while a variable's own type is still being sought."""
        settled = len(self._known)
        found = self(node)
        while len(self._known) > settled:
            self._known.popitem()
        return found

    def _infer(self, node: Syntax) -> Type:
        match node.kind:
            case "identifier" | "mention" if node in self._scopes.of:
                return self.of_binding(self._scopes.of[node])
            case "identifier" | "scoped_identifier":
                return self._named_value(node)
            case "integer_literal" | "float_literal":
                return _number_type(node)
            case "string_literal" | "raw_string_literal" | "char_literal" | "boolean_literal":
                return _LITERALS[node.kind] if node.text[0] not in "bc" else UNKNOWN
            case "type_cast_expression":
                return self.annotations.read(node["type"].raw)
            case "reference_expression" if node.name in ("&", "&mut"):
                return Type(node.name, (self(node["value"]),))
            case "unary_expression":
                operand = self(node["value"])
                if node.name == "*":
                    return operand.argument() if operand.is_reference or operand.name == "Box" else UNKNOWN
                return operand.referent if operand.referent.name in types.SCALARS else UNKNOWN
            case "binary_expression":
                return self._binary(node)
            case "try_expression":
                tried = self(node["value"])
                return tried.argument() if tried.name in ("Result", "Option") else UNKNOWN
            case "field_expression":
                return self.annotations.field_type(self(node["value"]).referent, node.name)
            case "index_expression":
                return _indexed(self(node["value"]).referent, self(node["index"]), node["index"])
            case "range_expression":
                bounds = [self(bound) for bound in node.children] or [UNKNOWN]
                return Type("range", (bounds[0].completed_by(bounds[-1]),))
            case "tuple_expression":
                return Type("tuple", tuple(map(self, node.children)))
            case "array_expression":
                return Type("array", (self._common([part for part in node.children if part.role != "length"]),))
            case "macro" if node.name in ("vec", "format"):
                return Type("Vec", (self._common(node.arguments),)) if node.name == "vec" else types.STRING
            case "struct_expression":
                return self.annotations.read(node["name"].raw)
            case "block" if node.tail and node.children[0].kind != "label":
                return self(node.tail)
            case "if_expression" if otherwise := node.get("alternative"):
                return self._common([node["consequence"], otherwise.children[0]])
            case "method_call":
                method = self.standard_method(node)
                return self._result(node, method) if method else self._returned(node)
            case "call_expression":
                return self._constructed(node) or self._returned(node)
        return UNKNOWN

    def _common(self, nodes: list[Syntax]) -> Type:
        """The type that they all come to. References of different kinds would be coerced to one of them."""
        found = [self(node) for node in nodes]
        if not found or any(each.is_reference for each in found):
            return found[0] if len(set(found)) == 1 else UNKNOWN
        common = found[0]
        for other in found[1:]:
            common = common.completed_by(other)
        return common

    def _named_value(self, node: Syntax) -> Type:
        if (constant := self.constant(node)) is not None:
            return Annotations(self._package, constant).read(field(constant.node, "type")).without_generics
        path = self.path_of(node)
        is_limit = len(path) == 2 and path[0] in types.NUMBERS and path[1] in _LIMITS
        return Type(path[0]) if is_limit else UNKNOWN

    def _binary(self, node: Syntax) -> Type:
        if node.name in COMPARISONS or node.name in ("&&", "||"):
            return types.BOOL
        left, right = self(node["left"]).referent, self(node["right"]).referent
        if left.name in types.SCALARS and right.name in types.SCALARS:
            return left if node.name in ("<<", ">>") else left.completed_by(right)
        return left if left == types.STRING and right.name in types.TEXTS else UNKNOWN

    def _result(self, call: Syntax, method: Method) -> Type:
        owner, arguments = self(call["receiver"]).referent, call.arguments
        owner = owner.argument() if owner.name == "Box" else owner
        if call.name in ("get", "get_mut") and owner.name in types.SEQUENCES:
            owner = Type(owner.name, (_indexed(owner, self(arguments[0]), arguments[0]),))
        if call.name == "join" and owner.argument().referent.name in types.TEXTS:
            return types.STRING
        variables = {"Self": owner, "T": owner.argument(0), "V": owner.argument(1)}
        variables["owned"] = owner.argument().argument() if owner.argument().is_reference else UNKNOWN
        variables["I"] = item_of(self(arguments[0])) if call.name == "zip" else UNKNOWN
        is_closure = bool(arguments) and arguments[-1].kind == "closure_expression" and arguments[-1].get("body")
        takes_result = is_closure and call.name in library.TAKES_ITEM and not arguments[-1].get("return_type")
        variables["R"] = self(arguments[-1]["body"]) if takes_result else UNKNOWN
        if call.name == "map" and (step := self.standard_step(arguments[0])) is not None:
            variables["R"] = step
        if call.name in ("filter_map", "flat_map") and owner.name in ("iter", "range"):
            return Type("iter", (item_of(variables["R"]),))
        turbofish = call.get("turbofish")
        variables["F"] = self.annotations.read(parts(turbofish.raw)[0]) if turbofish else UNKNOWN
        if call.name == "collect" and variables["F"].name == "Vec":
            written, item = variables["F"].argument(), owner.argument()
            variables["F"] = Type("Vec", (written if written.is_known else item.completed_by(written),))
        return method.result.substituted(variables)

    def _returned(self, call: Syntax) -> Type:
        results = set()
        for callee in self.callees(call):
            written = callee.node.child_by_field_name("return_type")
            declared = Annotations(self._package, callee).read(written) if written else types.UNIT
            results.add(UNKNOWN if "async" in callee.modifiers else declared.without_generics)
        return results.pop() if len(results) == 1 else UNKNOWN

    def _constructed(self, call: Syntax) -> Type | None:
        name, arguments = self.standard_function(call), call.arguments
        owner, _, function = name.rpartition("::")
        if call["function"].text.startswith(f"crate::{SUPPORT_MODULE}::to_"):
            return Type("Box", (Type("str"),))  # a `Cow`, of which only the target is ever used
        if name in ("HashMap::default", "HashSet::default"):
            return None  # these are for any hasher
        if owner in types.STANDARD and function in _CONSTRUCTORS and "<" not in call["function"].text:
            return Type(owner, (UNKNOWN,) * types.STANDARD[owner])
        if name in ("cmp::max", "cmp::min"):
            return self._common(arguments)
        if name == "Some" and arguments and not self(arguments[0]).is_reference:
            return Type("Option", (self(arguments[0]),))
        return {"String::from": types.STRING, "char::from_u32": Type("Option", (types.CHAR,))}.get(name)


def item_of(iterated: Type) -> Type:
    """What a `for` loop over it gets."""
    if iterated.name in ("iter", "range"):
        return iterated.argument()
    collection = iterated.argument() if iterated.is_reference else iterated
    if collection.name in types.MAPS and iterated.name != "&mut":
        return Type("tuple", tuple(reference(part) if iterated.is_reference else part for part in collection.arguments))
    # Before edition 2021, `into_iter` on an array gave references.
    if collection.name not in (*types.SEQUENCES, *types.SETS, "VecDeque", "Option") or iterated.name == "array":
        return UNKNOWN
    return Type(iterated.name, collection.arguments) if iterated.is_reference else collection.argument()


def _result_of(function: Item) -> str:
    return text(written) if (written := function.node.child_by_field_name("return_type")) else ""


def _is_blanket(method: Item) -> bool:
    assert method.impl is not None
    return text(field(method.impl, "type")).split()[-1].lstrip("&") in generic_names(method.impl)


def _may_be(first: Type, second: Type, *, loosely: bool = False) -> bool:
    """By their outermost names. `loosely` also counts what a method call reaches by dereferencing."""
    names = {first.name, second.name}
    families = [types.INTEGERS] * ("{integer}" in names) + [types.FLOATS] * ("{float}" in names)
    families += [types.SEQUENCES, types.TEXTS] * loosely
    return len(names) == 1 or any(names <= family for family in families)


def _number_type(literal: Syntax) -> Type:
    suffix = re.search(r"[iu](?:\d+|size)$" if literal.text.startswith("0x") else r"[iuf](?:\d+|size)$", literal.text)
    return Type(suffix[0] if suffix else "{integer}" if literal.kind == "integer_literal" else "{float}")


def _indexed(container: Type, index: Type, written: Syntax) -> Type:
    container = container.argument() if container.name == "Box" else container
    if container.name in types.MAPS:
        return container.argument(1)
    if written.kind == "range_expression":
        if container.name in types.SEQUENCES:
            return Type("slice", container.arguments)
        return Type("str") if container.name in types.TEXTS else UNKNOWN
    is_element = container.name in (*types.SEQUENCES, "VecDeque") and index.name in types.INTEGERS
    return container.argument() if is_element else UNKNOWN


def _part_for(name: Syntax, pattern: Syntax, matched: Type) -> Type:
    if pattern is name:
        return matched
    inner = next(child for child in pattern.children if child.holds(name))
    if pattern.kind == "mut_pattern":
        return _part_for(name, inner, matched)
    if pattern.kind == "reference_pattern":
        return _part_for(name, inner, matched.argument() if matched.is_reference else UNKNOWN)
    whole = matched.argument() if matched.is_reference else matched
    if pattern.kind == "tuple_pattern" and whole.name == "tuple" and ".." not in pattern.text:
        part = whole.argument(pattern.children.index(inner))
    elif pattern.kind == "tuple_struct_pattern" and _WRAPPERS.get(whole.name) == pattern["type"].text:
        part = whole.argument()
    else:
        return UNKNOWN
    if not matched.is_reference:
        return _part_for(name, inner, part)
    # Behind a reference the parts are references too, unless `mut` or `&` resets that.
    is_inherited = inner.kind in ("identifier", "tuple_pattern")
    return _part_for(name, inner, Type(matched.name, (part,))) if is_inherited else UNKNOWN
