"""The rules of `--rewrite`, in the order in which they are applied. Each is a module of `rewrite/rules`."""

# These edit a function's callers too, so they go first and see the whole package.
CROSSING = (
    "borrow_arguments",
    "lend_results",
    "lend_pieces",
    "hoist_across_calls",
    "remember_lookups",
    "stop_sums_early",
    "pack_matrices",
)
# Within a stage, one rule's result is another's pattern, so they take turns until none finds more.
STAGES = (
    (
        "loop_tail_calls",
        "take_entries",
        "update_entries",
        "look_up_once",
        "borrow_keys",
        "borrow_pieces",
        "build_string",
        "append_in_place",
        "append_directly",
        "borrow_values",
        "borrow_items",
        "move_last_use",
        "decode_strings",
        "index_ascii",
        "compare_characters",
        "stack_characters",
        "drop_collect",
        "fill_lists",
        "sort_partly",
        "sort_unstably",
        "build_backwards",
    ),
    ("peel_edges",),
    ("reorder_contractions",),
    ("batch_samples",),
    ("vectorize_reductions", "vectorize_updates", "vectorize_pointers", "collapse_loops"),
    ("reorder_sums", "vectorize_tables", "vectorize_loops", "use_threads"),
    ("constant_tables", "hoist_invariants", "reuse_results", "reserve_capacity"),
    ("tabulate_work", "join_parts"),
    ("slice_rows",),
    # What these write has types that the others do not know.
    ("copy_fields", "reuse_snapshots", "index_lists", "use_queues", "index_maps", "flatten_rows", "reuse_buffers"),
    ("keep_a_gap",),
    (
        "defer_fallbacks",
        "cache_patterns",
        "match_literals",
        "search_directly",
        "keep_case",
        "call_directly",
        "split_ascii",
        "buffer_output",
        "collect_with_room",
        "fold_into_lists",
        "concatenate",
    ),
    ("widen_loops",),
    ("remember_results", "reserve_heap"),
)
# These edit no text themselves. They choose the form of the kernels that the others write.
VARYING = ("block_products", "narrow_tiles", "small_products", "fuse_multiply_add")
NAMES = (*CROSSING, *(rule for stage in STAGES for rule in stage), *VARYING)
# It has no module there: `offload` adds it to what the search has kept.
REGION = "keep_on_gpu"
# The program decides where it runs whether this pays, so a timing here says nothing about it.
UNTIMED = "use_threads"
# It is offered only where the workloads take many page faults.
HEAP = "reserve_heap"
# What these gain depends on how often values repeat. Most places gain nothing, so each rule's are first timed as one.
CACHES = ("remember_results", "tabulate_work")
# These change how floats are rounded.
RELAXED = ("reorder_contractions", "reorder_sums", "fuse_multiply_add")
# These can take over the loops of the helpers that a function calls.
_INLINING = (
    "reorder_contractions",
    "batch_samples",
    "vectorize_reductions",
    "vectorize_updates",
    "reorder_sums",
    "use_threads",
    *VARYING,
)
# What these save is time in the helpers.
THROUGH_CALLS = (*_INLINING, "hoist_invariants", "reuse_results", "constant_tables", *CACHES, HEAP)
# These add a module of kernels to the file, and leave the loops that they stand for to be fallen back on.
SIMD = (*_INLINING, "vectorize_loops", "vectorize_tables", "vectorize_pointers", "collapse_loops")
# These do not lean on the borrow checker, and change no address.
FOR_UNSAFE_CODE = ("vectorize_pointers", "use_threads")
NEED_SIMD = (*SIMD, "pack_matrices", "widen_loops")
# A function inside another gets only these, since nothing outside could name it or what it uses.
LOCAL = tuple(name for name in NAMES if name not in (*CROSSING, *SIMD))
BEFORE_SIMD = NAMES[: NAMES.index(SIMD[0])]
# A rule builds on those before it, so the later ones are judged first, while their patterns are still there.
# `reorder_sums` waits, since an exact kernel may be doing its work, and has to beat it to stay.
_FROM_SIMD_ON = [name for name in reversed(NAMES[len(BEFORE_SIMD) :]) if name != "reorder_sums"]
JUDGING_ORDER = (*_FROM_SIMD_ON, "reorder_sums", *reversed(BEFORE_SIMD))
