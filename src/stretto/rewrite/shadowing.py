"""Checks that the methods which an edit calls are the standard ones. A trait of the crate's can take their place."""

import re

from stretto.rust.edits import DeclinedError, Replacement
from stretto.rust.exact.function import Function

# Any other call in an edit is a copy of the user's own.
WRITTEN_BY_RULES = frozenset(
    (
        *("and_then", "as_bytes", "as_slice", "as_str", "chars", "clone", "cloned", "collect", "copied", "count"),
        *("encode_utf8", "entry", "eq", "expect", "extend", "first", "get", "get_disjoint_mut", "get_mut"),
        *("get_or_init", "into_iter", "is_ascii", "is_none", "is_some", "is_some_and", "iter", "len", "map"),
        *("map_or", "ne", "or_default", "or_insert", "push", "push_str", "remove", "saturating_sub", "size_hint"),
        *("to_string", "to_vec", "try_reserve", "unwrap_or", "unwrap_or_default"),
        *("clear", "finish", "has", "or_insert_with", "pop_back", "pop_front", "push_back", "push_front", "resize"),
        *("found_in", "renew", "compiled", "contains", "iter_mut", "zip", "sort_unstable", "unwrap", "unwrap_or_else"),
        *("take", "tabled", "tabled_copy", "tabled_text", "into_owned", "to_bits", "as_ref", "sum", "saturating_add"),
        *("reserve", "reverse", "ok_or_else", "into_entries", "into_keys", "place_for"),
    )
)


def require_standard_methods(function: Function, replacements: list[Replacement]) -> None:
    called = {name for each in replacements for name in re.findall(r"(?<!\.)\.(\w+)", each.text)}
    for name in sorted(called & WRITTEN_BY_RULES):
        if function.type_of.may_be_shadowed(name):
            raise DeclinedError(f"the edit needs the standard `{name}`, and a trait of the crate's has that name too")
