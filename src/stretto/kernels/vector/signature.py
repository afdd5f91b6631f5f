"""The head of a kernel's function, and the call of it."""

from dataclasses import dataclass
from typing import Protocol

from stretto.kernels.vector import module, terms
from stretto.kernels.vector.inputs import Input
from stretto.kernels.vector.printing import Names
from stretto.kernels.vector.terms import Term
from stretto.kernels.vector.trace import Trace
from stretto.rust.exact import types
from stretto.rust.exact.function import Function
from stretto.rust.exact.types import Type


class Lifted(Protocol):
    @property
    def trace(self) -> Trace: ...

    @property
    def terms(self) -> list[Term]: ...

    @property
    def targets(self) -> list[Term]:
        """The elements that it writes to."""


def inputs_of(lifted: Lifted) -> list[Input]:
    used = {*lifted.terms, *terms.reached(axis.trips for axis in lifted.trace.axes)}
    return [each for term, each in lifted.trace.inputs.all.items() if term in used]


@dataclass(frozen=True)
class Form:
    """One way of writing a kernel."""

    call: str
    head: list[str]
    body: list[str]

    def definition(self, *first: str) -> str:
        return "\n".join([*self.head, *first, "require(ARE_ON)?;", *self.body, "}"])


class Signature:
    def __init__(self, function: Function, lifted: Lifted) -> None:
        self._function, self._inputs, self.names = function, inputs_of(lifted), Names()
        self._changed = {terms.root_of(target) for target in lifted.targets}
        self.parameters = {each.term: self.names.fresh(each.term.name) for each in self._inputs}
        for term, name in self.parameters.items():
            term.name = name
        self.shared = {
            term: self.names.fresh(f"{name}_before") for term, name in self.parameters.items() if term in self._changed
        }
        """What the threads of a nest read in place of the lists that it is going to write to."""

    def of_nest(self, body: list[str], output: str, *extra: tuple[str, str]) -> Form:
        threads = ("threads: usize", f"{module.path_from(self._function)}::{module.ONE_THREAD}")
        if not self._changed:
            return self.around(body, f"impl Outputs<Value = {output}> + 'a", *extra, threads, lifetime="'a")
        loans = [f"let {name} = &*{self.parameters[term]};" for term, name in self.shared.items()]
        return self.around([*loans, *body], "()", *extra, threads)

    def around(self, body: list[str], returned: str, *extra: tuple[str, str], lifetime: str = "") -> Form:
        """Each of `extra` is one more parameter, and the argument for it."""
        name, generics = module.kernel_name(self._function), [lifetime] * bool(lifetime)
        pairs = []
        for each in self._inputs:
            is_changed = each.term in self._changed
            written = _type(each, "mut " if is_changed else f"{lifetime} ", generics)
            pairs.append((f"{self.parameters[each.term]}: {written}", _argument(each, is_changed=is_changed)))
        declared, arguments = (", ".join(pair[side] for pair in (*pairs, *extra)) for side in (0, 1))
        generic = f"<{', '.join(generics)}>" if generics else ""
        head = [
            f"/// Does the work of a loop in `{self._function.item.name}`.",
            f"pub(super) fn {name}{generic}({declared}) -> Option<{returned}> {{",
        ]
        return Form(f"{module.path_from(self._function)}::{name}({arguments})", head, body)


def _type(given: Input, qualifier: str, generics: list[str]) -> str:
    def written(found: Type) -> str:
        if found.name == "array":
            generics.append(f"const N{(number := len(generics))}: usize")
            return f"[{written(found.argument())}; N{number}]"
        if found.name == "Vec":
            return f"Vec<{written(found.argument())}>"
        return found.name.replace("crate::", "super::") if found.name.startswith("crate::") else given.innermost.name

    return (
        f"&{qualifier}[{written(given.type.argument())}]" if given.type.name in types.SEQUENCES else written(given.type)
    )


def _argument(given: Input, *, is_changed: bool) -> str:
    is_list = given.term.kind.name == terms.SEQUENCE
    return f"&{'mut ' if is_changed else ''}{given.argument}" if is_list and not given.is_reference else given.argument
