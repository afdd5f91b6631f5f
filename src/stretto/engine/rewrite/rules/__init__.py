"""The rules, in the order in which they are applied. Each module's docstring says when its rule is sound."""

from collections.abc import Iterator
from typing import Protocol

from stretto.engine.rewrite.edits import Replacement
from stretto.engine.rewrite.rules import (
    append_in_place,
    borrow_arguments,
    borrow_items,
    borrow_pieces,
    borrow_values,
    build_string,
    compare_characters,
    constant_tables,
    decode_strings,
    drop_collect,
    hoist_invariants,
    index_ascii,
    move_last_use,
    reserve_capacity,
    slice_rows,
    stack_characters,
    take_entries,
    update_entries,
)
from stretto.engine.rust.exact.function import Function
from stretto.engine.rust.exact.tree import Syntax


class Rule(Protocol):
    __name__: str

    def sites(self, function: Function, /) -> Iterator[Syntax]:
        """The places that look like its pattern."""

    def rewrite(self, function: Function, site: Syntax, /) -> list[Replacement]:
        """Nothing if the place turns out not to be the pattern. Raises `DeclinedError` if it is, and must stay."""


# These edit a function's callers too, so they go first and see the whole file.
ACROSS_FUNCTIONS: tuple[Rule, ...] = (borrow_arguments,)
# Within a stage, one rule's result is another's pattern, so they take turns until none finds more.
STAGES: tuple[tuple[Rule, ...], ...] = (
    (
        take_entries,
        update_entries,
        borrow_pieces,
        build_string,
        append_in_place,
        borrow_values,
        borrow_items,
        move_last_use,
        decode_strings,
        index_ascii,
        compare_characters,
        stack_characters,
        drop_collect,
    ),
    (constant_tables, hoist_invariants, reserve_capacity),
    (slice_rows,),
)


def name_of(rule: Rule) -> str:
    return rule.__name__.rpartition(".")[2]


NAMES = tuple(name_of(rule) for stage in (ACROSS_FUNCTIONS, *STAGES) for rule in stage)
