"""The vectorizer's lifter, with the lists of one sample."""

from stretto.kernels.batches.stages import Staging
from stretto.kernels.vector import memory, streams, terms
from stretto.kernels.vector.lifting import Lifter
from stretto.kernels.vector.values import UNIT, Memory, Stream, Value
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import repetition, types
from stretto.rust.exact.tree import Syntax

_ELEMENTS = types.NUMBERS - types.OPEN_NUMBERS - {"i128", "u128"}


class SampleLifter(Lifter):
    trace: Staging

    def value(self, node: Syntax) -> Value:
        """A list that is moved is the same list, and no copy."""
        found = self.place(node)
        return found if isinstance(found, Memory) and found.term in self.trace.lists else self.loaded(found)

    def place(self, node: Syntax) -> Value:
        found = self._made(node)
        found = super().place(node) if found is None else found
        if isinstance(found, Memory) and found.copied_at is not None and self.trace.is_unfinished(found.term):
            raise DeclinedError("it copies a list before that is complete")
        return found

    def _made(self, node: Syntax) -> Value | None:
        trace, function = self.trace, self.function
        if node.kind == "macro" and node.name == "vec":
            if (length := node.get("length")) is not None:
                filled = (self.number(node.arguments[0]), self.number(length))
                return trace.new_list(self._element_of(node), filled)
            return None if node.arguments else trace.new_list(self._element_of(node))
        if node.kind == "call_expression":
            name = function.type_of.standard_function(node)
            if name == "Vec::with_capacity":
                trace.require_small(self.number(node.arguments[0]))
            return trace.new_list(self._element_of(node)) if name in ("Vec::new", "Vec::with_capacity") else None
        if repetition.is_written_at(function, node) and repetition.only_repeats(function, node):
            # A negative count becomes one that is too large.
            value, count = self.number(node["receiver"].children[0]), self.number(node.arguments[0])
            return trace.new_list(self._element_of(node), (value, terms.cast(count, terms.USIZE)))
        if not node.calls("push", "collect") or function.type_of.may_be_shadowed(node.name):
            return None
        receiver = self.place(node["receiver"])
        if node.name == "push" and isinstance(receiver, Memory):
            trace.push(receiver, self.number(node.arguments[0]))
            return UNIT
        if node.name == "push" or not isinstance(receiver, Stream):
            raise DeclinedError("it makes something other than a list")
        made = trace.new_list(self._element_of(node))
        streams.run(trace, receiver, "k", lambda item: trace.push(made, memory.number(trace, item)))
        return made

    def _element_of(self, made: Syntax) -> str:
        function, variable = self.function, self.function.variable_given(made)
        found = function.type_of.exactly(variable.node if variable else made)
        if made is function.root["body"].tail and (returned := function.root.get("return_type")):
            found = function.types.read(returned.raw)
        if found.name != "Vec" or found.argument().name not in _ELEMENTS:
            raise DeclinedError("it makes something other than a list of numbers")
        return found.argument().name
