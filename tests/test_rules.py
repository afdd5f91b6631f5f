"""Each rule by itself, on the fixtures in its folder.

`before.rs` must become `after.rs`. The `unchanged*.rs` files hold near misses, and a `// declined:` comment above a
function there is a part of the reason that the rule gives. To accept a new result, set `UPDATE_FIXTURES=1`.
The kernels' runtime is left out of `after.rs`, and put back to build it.
"""

import json
import os
import re
import subprocess
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
from support import FIXTURES

from stretto.engine.rewrite import rules, shadowing
from stretto.engine.rewrite.draft import Choice, FileRewriter
from stretto.engine.rewrite.vector import module
from stretto.engine.rust.exact.declarations import Declarations, FileDeclarations

FOLDER = FIXTURES / "rules"
NEAR_MISSES = sorted(FOLDER.glob("*/unchanged*.rs"))
# These leave a copy for another rule to remove.
FOLLOWED_BY = dict.fromkeys(("borrow_arguments", "borrow_pieces", "build_string"), ("borrow_values",))
FOLLOWED_BY["use_threads"] = ("vectorize_reductions",)
FOLLOWED_BY |= dict.fromkeys(rules.VARYING, ("vectorize_reductions", "vectorize_updates"))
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


@cache
def rewritten(source, rule, *followers):
    """With overflow checks, as the fixtures are built. Kernels would decline every integer then."""
    file = FileDeclarations.read(source)
    rewriter = FileRewriter(Declarations({"fixture": file}, checks_overflow=rule not in rules.SIMD), "fixture")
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
    whole.write_text(fixture.read_text().replace(RUNTIME, module.runtime_for(fixture.read_text())))
    return whole


def formatted(source):
    return subprocess.run(RUSTFMT, input=source, capture_output=True, check=True).stdout.decode()


def expected_reasons(source):
    comments = [(item, item.node.prev_sibling) for item in FileDeclarations.read(source).functions]
    found = {item.name: re.match(r"// declined: (.*)", above.text.decode()) for item, above in comments if above}
    return {name: match[1] for name, match in found.items() if match}


@pytest.fixture(scope="module")
def crate(tmp_path_factory):
    """One build of all fixtures, by Clippy, gives both the program and the lints."""
    folder, fixtures = tmp_path_factory.mktemp("rules"), sorted(FOLDER.glob("*/*.rs"))
    built = {buildable(fixture, folder): fixture for fixture in fixtures}
    modules = "".join(f"#[path = {json.dumps(str(path))}] mod {module_name(own)};\n" for path, own in built.items())
    arms = "".join(f'"{name}" => {name}::main(),\n' for name in map(module_name, fixtures))
    main = f"fn main() {{ match &*std::env::args().nth(1).unwrap() {{ {arms} _ => unreachable!() }} }}"
    (folder / "main.rs").write_text((FOLDER / "harness.rs").read_text() + modules + main)
    command = ["clippy-driver", "--edition=2021", "--error-format=json", "--cap-lints=warn", "main.rs"]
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
    assert len({site.group.function for site in draft.made if site.group.rule == rule}) >= 2


@each_rule
def test_a_rule_leaves_its_own_result_alone(rule):
    assert rewritten((FOLDER / rule / "after.rs").read_bytes(), rule).made == []


@pytest.mark.parametrize("fixture", NEAR_MISSES, ids=module_name)
def test_near_misses_are_left_alone_with_a_reason(fixture):
    source, rule = fixture.read_bytes(), fixture.parent.name
    draft, functions = rewritten(source, rule), FileDeclarations.read(source).functions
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
        [*RUSTFMT, "--check", module.RUNTIME, module.BLOCKS, module.CONTRACT, *FOLDER.glob("*/after.rs")],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


def test_every_rule_has_its_fixtures():
    for name in ("before.rs", "after.rs", "unchanged.rs"):
        assert {path.parent.name for path in FOLDER.glob(f"*/{name}")} == set(rules.NAMES)


@each_rule
def test_every_method_that_a_rule_writes_is_checked_for_shadowing(rule):
    # The crate's traits are not in scope in the kernels' module.
    texts = ((FOLDER / rule / name).read_text().partition("mod stretto_simd")[0] for name in ("before.rs", "after.rs"))
    before, after = (re.findall(r"\.(\w+)\(", text) for text in texts)
    assert set(after) - set(before) <= shadowing.WRITTEN_BY_RULES
