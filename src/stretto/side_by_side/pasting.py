"""A counterexample in words, and as a test that passes on the old version and fails on the new."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from stretto.model.beyond import Difference
from stretto.side_by_side import literals, values
from stretto.side_by_side.hunting import Counterexample
from stretto.side_by_side.items import Item
from stretto.side_by_side.literals import debugged
from stretto.side_by_side.outcomes import Mismatch
from stretto.side_by_side.serving import Outcome
from stretto.side_by_side.shapes import Shape, Shapes
from stretto.side_by_side.signatures import Signature
from stretto.side_by_side.values import Call, Items, Record, Value

_SHOWN_CHARACTERS, _LONGEST_LINE = 160, 120
_ENDINGS = {"exhausted": "does not end, or runs out of memory", "crashed": "aborts"}


@dataclass
class Paster:
    function: Item
    shapes: Shapes
    signatures: Mapping[int, Signature]
    homes: Mapping[str, str]
    """The path from the crate's root to each type and free function that the file does not name."""
    _lines: list[str] = field(default_factory=list)

    def difference(self, file: str, found: Counterexample, mismatch: Mismatch | None) -> Difference:
        signature, function = self.signatures[found.call.number], self.function
        for each in found.earlier:
            self._lines.append(f"let _ = std::panic::catch_unwind(|| drop({self._call(each)}));")
        shown = self._call(found.call)
        named = {place: f"argument_{place}" for place in signature.changed}
        call = self._call(found.call, named) + ".collect::<Vec<_>>()" * signature.gives_iterator
        subject = str(mismatch.steps[0][1]) if mismatch else None
        self._lines.append(f"let {'result' if subject == 'result' else '_'} = {call};")
        if mismatch is not None:
            is_plain = subject == "result" and not re.search(r"&(?!'\w+ str|str)|Box|Rc|Arc|Cow|Cell", signature.result)
            self._assert("result" if subject == "result" else f"argument_{subject}", mismatch, is_plain=is_plain)
        old, new = (
            _described(each, other, mismatch, signature)
            for each, other in ((found.old, found.new), (found.new, found.old))
        )
        self._lines += [f"// It {_in_past(old)}. Now it {new}."] * (mismatch is None)
        after = f", after {len(found.earlier)} other {'call' if len(found.earlier) == 1 else 'calls'}," * bool(
            found.earlier
        )
        name = f"{function.name.removeprefix('r#')}_is_as_before"
        test = "\n".join(
            [
                "#[test]",
                *["#[should_panic]"] * (found.old.status == "panicked"),
                f"fn {name}() {{",
                *(f"    {each}" for each in self._lines),
                "}\n",
            ]
        )
        return Difference(
            file, function.line, function.title, _short(shown), _in_past(old), f"{after} {new}".lstrip(", "), test
        )

    def _call(self, call: Call, named: Mapping[int, str] | None = None) -> str:
        arguments = list(map(self._literal, call.fields, self.shapes.parameters[call.number]))
        for place, name in (named or {}).items():
            self._lines.append(
                f"let {name}: {self._with_paths(self.signatures[call.number].types[place])} = {arguments[place]};"
            )
            arguments[place] = name
        path = self._with_paths(self.signatures[call.number].path).replace(
            "stretto_probe::shown", "ToString::to_string"
        )
        return f"{path}({', '.join(arguments)})"

    def _literal(self, value: Value, shape: Shape) -> str:
        if isinstance(value, Call):
            return shape.form.format(self._made(value))
        if isinstance(value, list):
            return shape.form.format(f"[{', '.join(self._literal(each, shape.parts[0]) for each in value)}]")
        if isinstance(value, Record):
            parts = next(
                (each.parts for each in self.shapes.variants.get(shape.name, ()) if each.label == value.label),
                shape.parts,
            )
            return shape.form.format(
                literals.record(
                    self._with_paths(value.label), value.names, list(map(self._literal, value.fields, parts))
                )
            )
        return shape.form.format(literals.scalar(value, shape.name))

    def _made(self, call: Call) -> str:
        signature = self.signatures[call.number]
        if 0 not in signature.changed or self.shapes.makes[call.number] != self.shapes.parameters[call.number][0]:
            return self._call(call) + {"": "", "Option": ".unwrap()", "Result": ".ok().unwrap()"}[signature.unwrapping]
        steps = []
        while isinstance(call, Call) and 0 in self.signatures[call.number].changed:
            rest = map(self._literal, call.fields[1:], self.shapes.parameters[call.number][1:])
            steps.append(
                f"let _ = {self._with_paths(self.signatures[call.number].path)}({', '.join(['&mut made', *rest])});"
            )
            start, call = self.shapes.makes[call.number], call.fields[0]
        return f"{{ let mut made = {self._literal(call, start)}; {' '.join(reversed(steps))} made }}"

    def _assert(self, place: str, mismatch: Mismatch, *, is_plain: bool) -> None:
        """Goes in to where the two differ, so that it needs neither `PartialEq` nor `Debug` of the crate's types."""
        old, steps = mismatch.old, list(mismatch.steps[1:])
        while steps and _is_flat(steps[-1][0]) and len(debugged(steps[-1][0])) < _LONGEST_LINE:
            old = steps.pop()[0]
        for holder, step in steps:
            if isinstance(holder, Record) and _is_variant(holder):
                self._lines.append(
                    f"let {self._with_paths(holder.label)} {{ {step}: inner, .. }} = &{place} else {{ panic!() }};"
                )
                place, is_plain = "inner", False
            else:
                place += f"[{step}]" if isinstance(holder, list) else f".{step}"
        self._lines.append(self._assertion(place, old, mismatch.new, is_plain=is_plain))

    def _assertion(self, place: str, old: Value, new: Value, *, is_plain: bool) -> str:
        if isinstance(old, list) and not (old and _is_flat(old) and len(debugged(old)) < _LONGEST_LINE):
            if not isinstance(new, list) or len(old) != len(new):
                return f"assert_eq!({place}.len(), {len(old)});"
            lost = debugged(debugged(next((each for each in old if each not in new), old[0])))
            return f'assert!({place}.iter().any(|each| format!("{{:?}}", each) == {lost}));'
        if isinstance(old, Record) and not _is_flat(old):
            return f"assert!(matches!({place}, {self._with_paths(old.label)} {{ .. }}));"
        if is_plain and not isinstance(old, values.Debugged) and not re.search(r"NaN|inf|\[\]", debugged(old)):
            return f"assert_eq!({place}, {debugged(old)});"
        return f'assert_eq!(format!("{{:?}}", {place}), {debugged(debugged(old))});'

    def _with_paths(self, code: str) -> str:
        code = re.sub(r"stretto_probe::(?=Vec|String)|'static ", "", code).replace(
            "stretto_probe::IntoIter", "std::vec::IntoIter"
        )
        return re.sub(r"(?<![\w:])\w+", lambda word: self.homes.get(word[0], word[0]), code)


def _is_variant(record: Record) -> bool:
    return record.label in ("Some", "Ok", "Err") or ("::" in record.label and not record.label.startswith("std::"))


def _is_flat(value: Value) -> bool:
    """Whether it is of the standard library's types, and can be written as one literal."""
    if isinstance(value, list):
        return not isinstance(value, Items) and all(not isinstance(each, list) and _is_flat(each) for each in value)
    if isinstance(value, Record):
        return value.label in ("", "Some") and all(
            not isinstance(each, list) and _is_flat(each) for each in value.fields
        )
    return value is not None


def _described(own: Outcome, other: Outcome, mismatch: Mismatch | None, signature: Signature) -> str:
    if own.status in _ENDINGS:
        return _ENDINGS[own.status]
    if own.status != "returned":
        return (
            f"panics with {debugged(values.read(own.text))}"
            if own.status == "panicked"
            else f"exits with status {own.text.decode()}"
        )
    if mismatch is None and other.status == "returned":
        printed = own.stdout if own.stdout != other.stdout else own.stderr
        return f"prints {_short(debugged(printed.decode(errors='replace')))}"
    subject = str(mismatch.steps[0][1]) if mismatch else "result"
    shown = _short(debugged(values.read(own.text).get(subject)))
    return f"gives {shown}" if subject == "result" else f"leaves `{signature.names[int(subject)]}` as {shown}"


def _in_past(phrase: str) -> str:
    verb, _, rest = phrase.partition(" ")
    return f"{ {'gives': 'gave', 'leaves': 'left', 'panics': 'panicked'}.get(verb, f'{verb[:-1]}ed') } {rest}"


def _short(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[: _SHOWN_CHARACTERS - 3]}..."
