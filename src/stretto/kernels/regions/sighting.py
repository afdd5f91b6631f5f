"""Has a build of its own write down the shapes of a loop's inputs, before the loop and after it."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from stretto.kernels.regions.inputs import Input, Inputs
from stretto.kernels.regions.layouts import Path, is_into_list
from stretto.kernels.regions.shapes import MOST_SLOTS, UNSEEN, Shapes
from stretto.rust import edits
from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact import types
from stretto.rust.exact.function import Function
from stretto.rust.exact.tree import Syntax

VARIABLE = "STRETTO_SHAPES"
"""It names the file for the lines."""
_WRITING = """{{
    static ONCE: ::std::sync::Once = ::std::sync::Once::new();
    ONCE.call_once(|| {{
        let mut file = ::std::fs::OpenOptions::new().append(true).open(::std::env::var_os("{}").unwrap()).unwrap();
        ::std::io::Write::write_all(&mut file, [{}].concat().as_bytes()).unwrap();
    }});
}}
"""


def probes(function: Function, loop: Syntax, name: str) -> list[Replacement]:
    """There are none unless it has a list of lists. Each line begins with `name`."""
    inputs = _inputs_of(function, loop)
    if not any(len(each.lengths) > 1 for each in inputs):
        return []

    def writing(*, looks_inside: bool) -> str:
        looks = ((each.place, _count_of(each), _raggedness_of(each) * looks_inside or "false") for each in inputs)
        lines = (f'format!("{name}\\t{place}\\t{{}}\\t{{}}\\n", {count}, {ragged})' for place, count, ragged in looks)
        return _WRITING.format(VARIABLE, ", ".join(lines))

    # Before the loop, the compiler may not know yet what a list will hold.
    return [edits.before(loop, writing(looks_inside=False)), edits.after(loop, f";\n{writing(looks_inside=True)}")]


def shapes_in(lines: Iterable[str]) -> dict[str, Shapes]:
    """By the name of their loop."""
    counts, ragged = defaultdict[tuple[str, str], set[int]](set), set[tuple[str, str]]()
    for name, place, count, is_ragged in (each.split("\t") for each in lines):
        counts[name, place].add(int(count))
        ragged |= {(name, place)} if is_ragged == "true" else set()
    small = {key: frozenset(own) for key, own in counts.items() if min(own) >= 0 and 0 < max(own) <= MOST_SLOTS}
    return {
        name: Shapes(
            {place: own for (of, place), own in small.items() if of == name},
            frozenset(place for of, place in ragged & small.keys() if of == name),
        )
        for name, _ in ragged & small.keys()
    }


def _inputs_of(function: Function, loop: Syntax) -> list[Input]:
    """Its lists and integers, but for those that it may consume or that have no value yet."""
    inputs, items = Inputs(function, UNSEEN), loop.get("value")
    consumed = function.free_variables(items) if items is not None and items.kind != "range_expression" else []
    for binding in function.free_variables(loop):
        if binding not in consumed and (binding.owner.kind != "let_declaration" or binding.owner.get("value")):
            with suppress(DeclinedError):
                inputs.take(binding.node.text, function.type_of.exactly(binding.node))
    counted = (each for each in inputs.all.values() if each.lengths or each.type.name in types.INTEGERS)
    return [each for each in counted if not any(map(each.hidden_field, [(), *each.lengths]))]


def _count_of(given: Input) -> str:
    return f"({given.place}).iter().len()" if given.lengths else given.place


def _raggedness_of(given: Input) -> str:
    sizes = (f"{_all_at(given.place, path)}.map(|x| x.iter().len())" for path in given.lengths if path)
    return " || ".join(f"{each}.min() != {each}.max()" for each in sizes)


def _all_at(place: str, path: Path) -> str:
    steps = (".flat_map(|x| x.iter())" if is_into_list(step) else f".map(|x| &x.{step})" for step in path[1:])
    return f"({place}).iter(){''.join(steps)}"
