"""The lines that are added to a source file. Each is a call of a macro in `harness/lib.rs`."""

import re

from stretto.rust.syntax import parts, text
from stretto.side_by_side.items import Item
from stretto.side_by_side.own_types import variants_of
from stretto.side_by_side.signatures import Signature, generics_of, parameters_of, predicates_of

_SOME = "stretto_probe::Some"


def for_function(function: Item, number: int, signature: Signature, *, hands_on: str | None) -> str:
    """`hands_on` is `result` or `receiver`, for a function by which others get their arguments."""
    changed = signature.changed
    passed = ", ".join(f"&mut *a{place}" if place in changed else f"a{place}" for place in range(len(signature.types)))
    put = "out.drained(result, |each, out| stretto_probe::seen(each).put(out))"
    steps = [
        f"let result = {signature.path}({passed});",
        _written("result", put if signature.gives_iterator else _put("&result")),
    ]
    if hands_on == "result":
        made = {"": f"{_SOME}(result)", "Option": "result", "Result": "result.ok()"}[signature.unwrapping]
        steps.append(f"call.hand_on({made});")
    steps = [f"{{ {' '.join(steps)} }}", *(_written(str(place), _put(f"&*a{place}")) for place in changed)]
    steps += ["unsafe { call.hand_on_changed(a0) };"] * (hands_on == "receiver")
    handed = {"result": signature.made, "receiver": "".join(signature.types[:1]).removeprefix("&mut ")}.get(
        hands_on or "", ""
    )
    declared = ", ".join(f"a{place}: {kind}" for place, kind in enumerate(signature.types))
    arguments = f"{number}, ({declared}), [{handed}], |call| {{ {' '.join(steps)} }}"
    return f"{function.conditions} stretto_probe::callable!({arguments});"


def for_type(item: Item) -> str:
    listed = item.node.child_by_field_name("type_parameters")
    declared = [each for each in parts(listed) if each.type != "attribute_item"] if listed else []
    names = ", ".join(text(each.child_by_field_name("name") or each) for each in declared)
    generics = ", ".join(_without_default(text(each)) for each in declared)
    types = " ".join(name for name, bounds in generics_of(item.node) if bounds is not None)
    bounds = "".join(f"{text(each)}, " for each in predicates_of(item.node))
    arguments = f"[{generics}] {item.name}<{names}>, [{types}] [{bounds}]"
    for path, fields in variants_of(item):
        bound = ", ".join(f"{name} f{place}: {text(kind)}" for place, (name, kind) in enumerate(fields))
        arguments += f' "{path}" {path} {{ {bound} }}'
    return f"{item.conditions} stretto_probe::own_type!({' '.join(arguments.split())});"


def recording(function: Item, number: int) -> str:
    """A statement for the start of its body. Empty if a parameter has no name."""
    names = [name for name, _ in parameters_of(function)]
    if not names or not all(name.isidentifier() and name != "_" for name in names):
        return ""
    puts = "".join(
        f'stretto_probe::seen(&{name}).put(stretto_out.field("{place}")); ' for place, name in enumerate(names)
    )
    return f"if stretto_probe::wants({number}) {{ stretto_probe::record({number}, &|stretto_out| {{ {puts}}}); }}"


def _put(value: str) -> str:
    return f"stretto_probe::seen({value}).put(out)"


def _written(name: str, put: str) -> str:
    return f'if let {_SOME}(out) = call.out("{name}") {{ {put}; }}'


def _without_default(parameter: str) -> str:
    """An `=` between angle brackets belongs to a bound."""
    for found in re.finditer("=", parameter):
        before = parameter[: found.start()]
        if before.count("<") == before.count(">") - before.count("->"):
            return before
    return parameter
