"""Calls as Rust code, for a test in the file of the function under trial."""

import re
from collections.abc import Mapping

from stretto.side_by_side import literals
from stretto.side_by_side.items import File
from stretto.side_by_side.shapes import Shape, Shapes
from stretto.side_by_side.signatures import Signature
from stretto.side_by_side.values import Call, Record, Value

_OF_THE_HARNESS = {"IntoIter": "std::vec::IntoIter", "shown": "ToString::to_string"}
_UNWRAPPING = {"": "", "Option": ".unwrap()", "Result": ".ok().unwrap()"}


class Speller:
    def __init__(self, file: File, shapes: Shapes, signatures: Mapping[int, Signature]) -> None:
        self._shapes, self._signatures = shapes, signatures
        visible = {each.name for each in file.items} | {name for name, _, _ in file.imports}
        paths = (name.partition("<")[0].split("::") for name in shapes.variants if not name.startswith("core::"))
        self._homes = {path[-1]: "::".join(["crate", *path[1:]]) for path in paths if path[-1] not in visible}
        self.statements: list[str] = []
        """What must come before the calls that have been spelled."""
        self._count = 0

    def arguments(self, call: Call) -> list[str]:
        return list(map(self._literal, call.fields, self._shapes.parameters[call.number]))

    def call(self, call: Call, arguments: list[str] | None = None) -> str:
        given = self.arguments(call) if arguments is None else arguments
        return f"{self.in_file(self._signatures[call.number].path)}({', '.join(given)})"

    def in_file(self, code: str) -> str:
        """With whole paths for the types that the file does not name."""
        code = re.sub(r"stretto_probe::(\w+)", lambda found: _OF_THE_HARNESS.get(found[1], found[1]), code)
        return re.sub(r"(?<![\w:])\w+", lambda word: self._homes.get(word[0], word[0]), code.replace("&'static ", "&"))

    def _literal(self, value: Value, shape: Shape) -> str:
        if isinstance(value, Call):
            bare = self._made(value, shape)
        elif isinstance(value, list):
            bare = f"[{', '.join(self._literal(each, shape.parts[0]) for each in value)}]"
        elif isinstance(value, Record):
            variants = self._shapes.variants.get(shape.name, ())
            parts = next((each.parts for each in variants if each.label == value.label), shape.parts)
            bare = literals.record(
                self.in_file(value.label), value.names, list(map(self._literal, value.fields, parts))
            )
        else:
            bare = literals.scalar(value, shape.name)
        return shape.form.format(bare)

    def _made(self, call: Call, shape: Shape) -> str:
        steps: list[Call] = []
        start: Value = call
        while isinstance(start, Call) and self._is_step(start):
            steps, start = [start, *steps], start.fields[0]
        if not steps:
            return self.call(call) + _UNWRAPPING[self._signatures[call.number].unwrapping]
        self._count += 1
        name = f"{shape.short_name.lower()}_{self._count}"
        self.statements.append(f"let mut {name} = {self._literal(start, Shape(shape.kind, shape.name))};")
        for step in steps:
            rest = map(self._literal, step.fields[1:], self._shapes.parameters[step.number][1:])
            unused = "let _ = " * bool(self._signatures[step.number].result)
            self.statements.append(f"{unused}{self.call(step, [f'&mut {name}', *rest])};")
        return name

    def _is_step(self, call: Call) -> bool:
        """Whether it changes its receiver, and does not give a new one."""
        signature = self._signatures[call.number]
        return 0 in signature.changed and signature.types[0] != f"&mut {signature.made}"
