"""A patch, as the page shows it."""

from stretto.base.diffs import patch
from stretto.report.review import reviewed

LOOP = "fn f() {\n    for i in 0..n {\n        sum += v[i];\n    }\n}\n"
GUARDED = "fn f() {\n    if !fast() {\n        for i in 0..n {\n            sum += v[i];\n        }\n    }\n}\n"


def patch_of(files):
    return "".join(
        patch(name, *(None if text is None else text.encode("latin-1") for text in texts))
        for name, texts in files.items()
    )


def test_a_loop_that_only_moved_in_is_no_change():
    (file,) = reviewed(patch_of({"src/main.rs": ("//\n" * 40 + LOOP, "//\n" * 40 + GUARDED)}))
    changes = [(each.kind, each.text.strip()) for each in file.lines if each.kind in ("added", "removed")]
    assert changes == [("added", "if !fast() {"), ("added", "}")]
    assert [(each.old, each.new) for each in file.lines if "sum" in each.text] == [(43, 44)]


def test_the_words_that_changed_in_a_line_are_marked():
    (file,) = reviewed(patch_of({"a.rs": ("  v.get(i).cloned().expect(text)\n", "v.get(i).expect(text)\n")}))
    assert [each.text.lstrip()[each.changed.start : each.changed.stop] for each in file.lines] == ["cloned().", ""]


def test_indentation_counts_where_it_has_a_meaning():
    (file,) = reviewed(patch_of({"gen.py": ("if a:\n    b()\nc()\n", "if a:\n    b()\n    c()\n")}))
    assert (file.added, file.removed, file.indented) == (1, 1, 0)


def test_own_sources_come_first_and_generated_files_are_the_ones_cut_short():
    files = {
        ".cargo/stretto.profdata": (None, "\0\xff"),
        "Cargo.lock": ("a\n", "b\n"),
        "src/stretto/main_runtime.rs": (None, "//\n" * 9000),
        "Cargo.toml": ("a\n", "b\n"),
        "src/stretto/mine.rs": (LOOP, GUARDED),
    }
    found = [(each.name, each.is_generated, each.left_out > 0) for each in reviewed(patch_of(files))]
    assert found[:3] == [
        ("src/stretto/mine.rs", False, False),
        ("Cargo.toml", False, False),
        ("src/stretto/main_runtime.rs", True, True),
    ]
    assert [is_generated for _, is_generated, _ in found[3:]] == [True, True]


def test_lines_that_look_like_headings_and_odd_names_are_read_as_they_are():
    files = {
        "empty.rs": (None, ""),
        "a b/c b/d.rs": ("-- a/x\r\nkept\r\nend", "++ b/x\r\n@@ -1 +1 @@\r\nkept\r\nend\r\n"),
        "gone b/e.rs": ("diff --git a/y b/y\n", None),
    }
    found = reviewed(patch_of(files))
    assert [(each.name, each.added, each.removed) for each in found] == list(
        zip(files, (0, 2, 0), (0, 1, 1), strict=True)
    )
