"""The rules, in the order in which they are applied. Each module's docstring says when its rule is sound."""

from collections.abc import Iterator
from typing import Protocol

from stretto.engine.rewrite import shadowing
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
    use_threads,
    vectorize_loops,
    vectorize_reductions,
    vectorize_updates,
)
from stretto.engine.rust.exact.function import Function
from stretto.engine.rust.exact.tree import Syntax


class Rule(Protocol):
    __name__: str

    def sites(self, function: Function, /) -> Iterator[Syntax]:
        """The places that look like its pattern."""

    def rewrite(self, function: Function, site: Syntax, /) -> list[Replacement]:
        """Nothing if the place turns out not to be the pattern. Raises `DeclinedError` if it is, and must stay."""


class _Checked:
    """A rule, with the conditions that hold for every rule."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self.__name__, self.__doc__ = rule.__name__, rule.__doc__

    def sites(self, function: Function, /) -> Iterator[Syntax]:
        return self._rule.sites(function)

    def rewrite(self, function: Function, site: Syntax, /) -> list[Replacement]:
        replacements = self._rule.rewrite(function, site)
        shadowing.require_standard_methods(function, replacements)
        return replacements


def _checked(*rules: Rule) -> tuple[Rule, ...]:
    return tuple(map(_Checked, rules))


# These edit a function's callers too, so they go first and see the whole file.
ACROSS_FUNCTIONS: tuple[Rule, ...] = _checked(borrow_arguments)
# Within a stage, one rule's result is another's pattern, so they take turns until none finds more.
STAGES: tuple[tuple[Rule, ...], ...] = (
    _checked(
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
    _checked(vectorize_reductions, vectorize_updates),
    _checked(vectorize_loops, use_threads),
    _checked(constant_tables, hoist_invariants, reserve_capacity),
    _checked(slice_rows),
)


def name_of(rule: Rule) -> str:
    return rule.__name__.rpartition(".")[2]


CROSSING = tuple(map(name_of, ACROSS_FUNCTIONS))
# These add a module of kernels to the file, and leave the loops that they stand for to be fallen back on.
SIMD = tuple(map(name_of, (vectorize_reductions, vectorize_updates, vectorize_loops, use_threads)))
# These can take over the loops of the helpers that a function calls.
INLINING = tuple(map(name_of, (vectorize_reductions, vectorize_updates, use_threads)))
NAMES = tuple(name_of(rule) for stage in (ACROSS_FUNCTIONS, *STAGES) for rule in stage)
BEFORE_SIMD = NAMES[: NAMES.index(SIMD[0])]
