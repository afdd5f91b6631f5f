"""The rules, in the order in which they are applied. Each module's docstring says when its rule is sound."""

from collections.abc import Iterator
from types import ModuleType
from typing import Protocol

from stretto.engine.rewrite import shadowing
from stretto.engine.rewrite.edits import Replacement
from stretto.engine.rewrite.rules import (
    append_in_place,
    block_products,
    borrow_arguments,
    borrow_items,
    borrow_pieces,
    borrow_values,
    build_string,
    compare_characters,
    constant_tables,
    decode_strings,
    drop_collect,
    fill_lists,
    fuse_multiply_add,
    hoist_invariants,
    index_ascii,
    move_last_use,
    reorder_contractions,
    reorder_sums,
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
        fill_lists,
    ),
    _checked(reorder_contractions),
    _checked(vectorize_reductions, vectorize_updates),
    _checked(reorder_sums, vectorize_loops, use_threads),
    _checked(constant_tables, hoist_invariants, reserve_capacity),
    _checked(slice_rows),
)
# These edit no text themselves. They choose the form of the kernels that the others write.
_OF_KERNELS = (block_products, fuse_multiply_add)
ALL: tuple[Rule | ModuleType, ...] = (*ACROSS_FUNCTIONS, *(rule for stage in STAGES for rule in stage), *_OF_KERNELS)


def name_of(rule: Rule | ModuleType) -> str:
    return rule.__name__.rpartition(".")[2]


def _names(*rules: Rule | ModuleType) -> tuple[str, ...]:
    return tuple(map(name_of, rules))


NAMES, CROSSING, VARYING = _names(*ALL), _names(*ACROSS_FUNCTIONS), _names(*_OF_KERNELS)
# These change how floats are rounded.
RELAXED = _names(reorder_contractions, reorder_sums, fuse_multiply_add)
# These can take over the loops of the helpers that a function calls.
INLINING = _names(
    reorder_contractions, vectorize_reductions, vectorize_updates, reorder_sums, use_threads, *_OF_KERNELS
)
# These add a module of kernels to the file, and leave the loops that they stand for to be fallen back on.
SIMD = (*INLINING, name_of(vectorize_loops))
BEFORE_SIMD = NAMES[: NAMES.index(SIMD[0])]
# A rule builds on those before it, so the later ones are judged first, while their patterns are still there.
# `reorder_sums` waits, since an exact kernel may be doing its work, and has to beat it to stay.
_FROM_SIMD_ON = [name for name in reversed(NAMES[len(BEFORE_SIMD) :]) if name != name_of(reorder_sums)]
JUDGING_ORDER = (*_FROM_SIMD_ON, name_of(reorder_sums), *reversed(BEFORE_SIMD))
