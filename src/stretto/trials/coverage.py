"""Puts a mark of `probe.rs` at the start of each stretch of code that may be skipped, to see which ones run."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from stretto.base import cancellation
from stretto.rust import edits
from stretto.rust.edits import Replacement
from stretto.rust.exact import tree
from stretto.rust.exact.items import FileDeclarations
from stretto.rust.exact.tree import Syntax
from stretto.trials.observed import FunctionKey, Stretch
from stretto.trials.probes import at_start, body_of

_MARKS, _SLOTS = 2**20, 2**16  # as in probe.rs
_LEAVING = ("return_expression", "break_expression", "continue_expression", "try_expression")
_NEVER_RETURN = ("panic", "unreachable", "unimplemented", "todo", "bail", "exit", "abort")


@dataclass
class Marks:
    wraps_expressions: bool
    """Without that, a stretch that is no block counts as never run."""
    stretches: dict[FunctionKey, list[tuple[Stretch, int]]] = field(default_factory=dict)
    """Each with its mark."""
    slots: dict[FunctionKey, int] = field(default_factory=dict)
    _used: int = 0

    def added(self, name: str, file: FileDeclarations) -> bytes:
        """Every line keeps its number."""
        replacements: list[Replacement] = []
        for number, item in enumerate(file.functions):
            cancellation.check()
            if item.is_users and len(self.slots) < _SLOTS - 1 and (body := body_of(item)) is not None:
                self.slots[name, number] = slot = len(self.slots) + 1
                replacements.append(at_start(body, f"let _stretto_function = stretto_probe::function({slot});"))
                replacements += self.marked(body, self.stretches.setdefault((name, number), []))
        return edits.applied(file.source, replacements)

    def marked(self, node: Syntax, found: list[tuple[Stretch, int]]) -> Iterator[Replacement]:
        """Each stretch is added to `found`, with its mark."""

        def mark(start: int, end: int) -> str:
            self._used += 1
            found.append((Stretch(start, end), self._used))
            return f"stretto_probe::reached({self._used});" if self._used < _MARKS else ""

        if node.kind == "const_block" or node.role == "length" or node.role.endswith("pattern"):
            return
        call = mark(node.start, node.end) if node.kind == "block" or _may_be_skipped(node) else ""
        is_wrapped = bool(call) and node.kind != "block" and self.wraps_expressions
        if node.kind == "block":
            yield at_start(node, call)
        elif is_wrapped:
            yield edits.before(node, f"{{ {call} ")
        for child in node.children:
            yield from self.marked(child, found)
            if node.kind == "block" and child is not node.children[-1] and _may_leave(child):
                yield edits.after(child, f" {mark(child.outer_end, node.end)}")
        if is_wrapped:
            yield edits.after(node, " }")


def wrapper_for(library: Path) -> Path:
    """Hands the library that the marks call to the workspace's own crates, so that no manifest or flag changes."""
    flags = ["--extern", f"stretto_probe={library}", "-L", f"dependency={library.parent}", "--cap-lints=allow"]
    if not (script := library.with_name("rustc-with-probes")).exists():
        script.write_bytes(os.fsencode(f'#!/bin/sh\nexec "$@" {shlex.join(flags)}\n'))
        script.chmod(0o700)
    return script


def _may_be_skipped(node: Syntax) -> bool:
    outer = node.parent
    if outer.kind == "binary_expression":
        return node.role == "right" and outer.name in ("&&", "||")
    if outer.kind == "else_clause":
        return node.kind == "if_expression"
    return (outer.kind, node.role) in (("match_arm", "value"), ("closure_expression", "body"))


def _may_leave(statement: Syntax) -> bool:
    def leaves(node: Syntax) -> bool:
        callee = node.text.partition("(")[0].rstrip("! ") if node.kind in ("macro", "call_expression") else ""
        return node.kind in _LEAVING or callee.endswith(_NEVER_RETURN) or tree.may_declare(node, ())

    return statement.kind in ("expression_statement", "let_declaration") and any(map(leaves, statement.walk()))
