"""Each rule by itself, on the fixtures in its folder.

`before.rs` must become `after.rs`. The `unchanged*.rs` files hold near misses, and a `// declined:` comment above a
function there is a part of the reason that the rule gives. To accept a new result, set `UPDATE_FIXTURES=1`.
The kernels' runtime is left out of `after.rs`, and put back to build it.
"""

import json
import os
import pkgutil
import re
import subprocess
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
from compiled import declarations_of, library_flags
from support import FIXTURES, kernel_module

import stretto.rewrite.rules
from stretto.model import rules
from stretto.rewrite import shadowing, support
from stretto.rewrite.choice import Choice
from stretto.rewrite.draft import FileRewriter
from stretto.rust.exact.declarations import Declarations
from stretto.rust.exact.items import TWIN_SUFFIX, FileDeclarations

FOLDER = FIXTURES / "rules"
NEAR_MISSES = sorted(FOLDER.glob("*/unchanged*.rs"))
# These leave a copy for another rule to remove.
FOLLOWED_BY = dict.fromkeys(("borrow_arguments", "lend_results", "borrow_pieces", "build_string"), ("borrow_values",))
FOLLOWED_BY["lend_pieces"] = ("borrow_items", "borrow_keys")
FOLLOWED_BY["use_threads"] = ("vectorize_reductions",)
FOLLOWED_BY |= dict.fromkeys((*rules.VARYING, "pack_matrices"), ("vectorize_reductions", "vectorize_updates"))
RUNTIME = "// The runtime.\n"
RUSTFMT = ["rustfmt", "--edition", "2021"]

each_rule = pytest.mark.parametrize("rule", rules.NAMES)


class Crate(NamedTuple):
    program: Path
    lints: dict[Path, set[str]]

    def output_of(self, fixture):
        return subprocess.run([self.program, module_name(fixture)], capture_output=True, text=True, check=True).stdout


def module_name(fixture):
    return f"{fixture.parent.name}_{fixture.stem}"


def declarations(source, checks_overflow):
    if RUNTIME.encode() in source:
        return Declarations({"fixture": FileDeclarations(source)}, checks_overflow=checks_overflow)
    harness = (FOLDER / "harness.rs").read_text().replace("fn ", "pub fn ")
    return declarations_of(source, "fixture", checks_overflow=checks_overflow, harness=harness, flags=library_flags())


@cache
def rewritten(source, rule, *followers):
    """With overflow checks, as the fixtures are built. Kernels would decline every integer then."""
    rewriter = FileRewriter.alone(declarations(source, rule not in rules.SIMD), "fixture")
    wanted = {rule, *followers}
    draft = rewriter.draft(Choice(frozenset(group for group in rewriter.every_group() if group.rule in wanted)))
    kernels = "\n\n".join(draft.kernels)
    return replace(
        draft, source=draft.source + f"\nmod stretto_simd {{\n{RUNTIME}\n{kernels}\n}}\n".encode() * bool(kernels)
    )


def buildable(fixture, folder):
    if RUNTIME not in fixture.read_text():
        return fixture
    whole = folder / f"{module_name(fixture)}.rs"
    source, _, kernels = fixture.read_text().partition(f"mod stretto_simd {{\n    {RUNTIME}")
    whole.write_text(source + kernel_module("stretto_simd", source.encode(), [kernels.rstrip().removesuffix("}")]))
    return whole


def formatted(source):
    return subprocess.run(RUSTFMT, input=source, capture_output=True, check=True).stdout.decode()


def expected_reasons(source):
    lines, functions = source.decode().split("\n"), FileDeclarations(source).functions
    found = {item.name: re.search(r"// declined: (.*)", lines[item.node.start_point[0] - 1]) for item in functions}
    return {name: match[1] for name, match in found.items() if match}


@pytest.fixture(scope="module")
def crate(tmp_path_factory):
    """One build of all fixtures, by Clippy, gives both the program and the lints."""
    folder, fixtures = tmp_path_factory.mktemp("rules"), sorted(FOLDER.glob("*/*.rs"))
    built = {buildable(fixture, folder): fixture for fixture in fixtures}
    modules = "".join(f"#[path = {json.dumps(str(path))}] mod {module_name(own)};\n" for path, own in built.items())
    arms = "".join(f'"{name}" => {name}::main(),\n' for name in map(module_name, fixtures))
    helpers = f"mod stretto_support {{\n{support.text_for(each.read_bytes() for each in fixtures)}}}\n"
    main = f"fn main() {{ match &*std::env::args().nth(1).unwrap() {{ {arms} _ => unreachable!() }} }}"
    (folder / "main.rs").write_text((FOLDER / "harness.rs").read_text() + modules + helpers + main)
    command = [
        "clippy-driver",
        "--edition=2021",
        "--error-format=json",
        "--cap-lints=warn",
        *library_flags(),
        "main.rs",
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    messages = [json.loads(line) for line in done.stderr.splitlines()]
    assert done.returncode == 0, "".join(each["rendered"] for each in messages if each["level"] == "error")
    lints = defaultdict(set)
    for message in messages:
        for span in message["spans"] if message["code"] else ():
            lints[built.get(Path(span["file_name"]))].add(message["code"]["code"])
    return Crate(folder / "main", lints)


@each_rule
def test_a_rule_gives_the_expected_text(rule):
    draft = rewritten((FOLDER / rule / "before.rs").read_bytes(), rule, *FOLLOWED_BY.get(rule, ()))
    if os.environ.get("UPDATE_FIXTURES"):
        (FOLDER / rule / "after.rs").write_text(formatted(draft.source))
    assert formatted(draft.source) == (FOLDER / rule / "after.rs").read_text()
    fewest = 1 if rule == rules.HEAP else 2  # a program has one `main`
    assert len({site.group.function for site in draft.made if site.group.rule == rule}) >= fewest


@each_rule
def test_a_rule_leaves_its_own_result_alone(rule):
    assert rewritten((FOLDER / rule / "after.rs").read_bytes(), rule).made == []


@pytest.mark.parametrize("fixture", NEAR_MISSES, ids=module_name)
def test_near_misses_are_left_alone_with_a_reason(fixture):
    source, rule = fixture.read_bytes(), fixture.parent.name
    draft, functions = rewritten(source, rule), FileDeclarations(source).functions
    assert [functions[site.group.function].name for site in draft.made] == []
    assert draft.source == source
    given = defaultdict(str)
    for site, reason in draft.declined.items():
        given[functions[site.group.function].name] += f"{reason}\n"
    expected = expected_reasons(source)
    assert {
        name: expected[name] if expected.get(name, "?") in text else text for name, text in given.items()
    } == expected


@pytest.mark.parametrize("rule", rules.VARYING)
def test_near_misses_keep_their_kernels_as_they_are(rule):
    source = (FOLDER / rule / "unchanged.rs").read_bytes()
    plain = rewritten(source, *FOLLOWED_BY[rule])
    assert len(plain.kernels) >= 2
    assert rewritten(source, rule, *FOLLOWED_BY[rule]).source == plain.source


@each_rule
def test_the_result_prints_the_same(rule, crate):
    assert crate.output_of(FOLDER / rule / "after.rs") == crate.output_of(FOLDER / rule / "before.rs") != ""


@each_rule
def test_the_result_has_no_new_lints(rule, crate):
    assert crate.lints[FOLDER / rule / "after.rs"] - crate.lints[FOLDER / rule / "before.rs"] == set()


def test_lints_are_seen(crate):
    assert "clippy::ptr_arg" in crate.lints[FOLDER / "slice_rows/before.rs"]


def test_the_results_are_formatted():
    done = subprocess.run(
        [*RUSTFMT, "--check", *FOLDER.glob("*/after.rs")],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


def test_every_rule_is_listed_and_has_its_fixtures():
    assert {each.name for each in pkgutil.iter_modules(stretto.rewrite.rules.__path__)} == set(rules.NAMES)
    for name in ("before.rs", "after.rs", "unchanged.rs"):
        assert {path.parent.name for path in FOLDER.glob(f"*/{name}")} == set(rules.NAMES)


@each_rule
def test_every_method_that_a_rule_writes_is_checked_for_shadowing(rule):
    # The crate's traits are not in scope in the kernels' module.
    texts = ((FOLDER / rule / name).read_text().partition("mod stretto_simd")[0] for name in ("before.rs", "after.rs"))
    before, after = (re.findall(r"\.(\w+)\(", text) for text in texts)
    assert {name for name in after if not name.endswith(TWIN_SUFFIX)} - set(before) <= shadowing.WRITTEN_BY_RULES
