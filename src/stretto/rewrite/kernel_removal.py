"""Takes a file's kernels out, and leaves the loops that they stood in for."""

import re
from collections.abc import Iterator

from stretto.kernels import files
from stretto.rust import edits, prelude
from stretto.rust.edits import Replacement
from stretto.rust.exact import tree
from stretto.rust.exact.items import FileDeclarations
from stretto.rust.exact.tree import Syntax

_OF_KERNELS = re.compile(rf"(?:super::)*{prelude.KERNEL_MODULE}\d*::(\w+)")
_REMARK = re.compile(rb"^[ \t]*// The kernel stands in for the code below.*\n", re.MULTILINE)


def without_kernels(source: bytes) -> bytes | None:
    """None if their calls are no longer as Stretto wrote them."""
    file = FileDeclarations(source)
    removals = [_with_space_before(source, *node.byte_range) for node in file.kernel_modules]
    for item in file.functions:
        if prelude.KERNEL_MODULE.encode() in item.source:
            removals += _removals(source, tree.build(item.node, ()))
    try:
        result = files.without_modules(_REMARK.sub(b"", edits.applied(source, removals)), prelude.is_kernel_module)
    except ValueError:
        return None
    left = FileDeclarations(result)
    return None if left.has_errors or _OF_KERNELS.search(left.code.decode()) else result


def _removals(source: bytes, function: Syntax) -> Iterator[Replacement]:
    variables: set[str] = set()
    for node in function.walk():
        if node.kind == "let_declaration" and _called(node.get("value")):
            variables.add(node["pattern"].name)
            yield _with_space_before(source, node.start, node.end)
        elif _called(node) == "push_ready":
            loop = node.arguments[0]
            yield from (Replacement(node.start, loop.start, ""), Replacement(loop.end, node.end, ""))
        elif _called(node) == "next_row" or any(node.text == f"std::mem::drop({each})" for each in variables):
            yield _with_space_before(source, node.parent.start, node.parent.end)
        elif node.kind == "if_expression" and (original := _fallback(node, variables)) is not None:
            yield from _unwrapped(source, node, original)
        elif node.kind == "while_expression" and (pace := _pace_of(node, variables)):
            yield from _unwrapped(source, node, node["body"])
            yield from _unpaced(source, node, pace)


def _pace_of(turns: Syntax, variables: set[str]) -> str | None:
    asked = turns["condition"].get("right")
    return (
        asked["receiver"].name if asked and asked.calls("takes_turn") and asked["receiver"].name in variables else None
    )


def _unpaced(source: bytes, turns: Syntax, pace: str) -> Iterator[Replacement]:
    """The loop no longer asks before each trip."""
    for node in turns["body"].walk():
        if node.calls("over") and node["receiver"].name == pace:
            name, earlier = node.arguments[0]["value"].name, tree.statement_of(turns).parent.children
            for made in (each for each in earlier if each.kind == "let_declaration" and each["pattern"].name == name):
                yield from (_with_space_before(source, made.start, made.end), edits.replace(node, made["value"].text))
        elif node.calls("allows") and node["receiver"].name == pace and node.role == "condition":
            keyword = source.rindex(b"while", 0, node.start)
            yield Replacement(keyword, node.end, "loop")
        elif node.calls("allows") and node["receiver"].name == pace:
            test = node.parent["right"]
            is_wrapped = test.name == "||" and node.parent.role == "condition"
            yield Replacement(node.start, test.start if is_wrapped else test.outer_start, "")
            yield Replacement(test.end, test.outer_end if is_wrapped else test.end, "")


def _called(node: Syntax | None) -> str | None:
    found = node and node.kind == "call_expression" and _OF_KERNELS.fullmatch(node["function"].text)
    return found[1] if found else None


def _fallback(choice: Syntax, variables: set[str]) -> Syntax | None:
    test, otherwise = choice["condition"], choice.get("alternative")
    if test.calls("is_none") and _called(test["receiver"]) and otherwise is None:
        return choice["consequence"]
    if test.kind != "let_condition" or otherwise is None or otherwise.children[0].kind != "block":
        return None
    is_ready = test["value"].kind == "identifier" and test["value"].name in variables
    return otherwise.children[0] if is_ready or _called(test["value"]) else None


def _unwrapped(source: bytes, choice: Syntax, block: Syntax) -> Iterator[Replacement]:
    """The braces stay around several statements, which may declare variables, and around comments."""
    only = block.children[0] if len(block.children) == 1 else None
    if (
        only is None
        or only.kind == "let_declaration"
        or source[block.start + 1 : only.outer_start].strip()
        or (source[only.outer_end : block.end - 1].strip())
    ):
        yield Replacement(choice.start, block.start, "")
        return
    yield from (Replacement(choice.start, only.outer_start, ""), Replacement(only.outer_end, choice.end, ""))


def _with_space_before(source: bytes, start: int, end: int) -> Replacement:
    """Unless that would draw the code after it into a comment."""
    before = source[:start].rstrip()
    follows_comment = b"//" in before.rpartition(b"\n")[2] and source[end:].partition(b"\n")[0].strip()
    return Replacement(start if follows_comment else len(before), end, "")
