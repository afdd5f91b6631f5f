"""Workloads whose lines come in any order."""

import pytest
from support import FAST_PACKAGE, crate, write

from stretto.base.errors import UsageError
from stretto.model.config import WorkloadConfig
from stretto.project.layout import open_project
from stretto.trials.baseline import Baseline, DivergedError, Failed
from stretto.trials.behaviour import Behaviour
from stretto.trials.testbed import open_testbed

SHUFFLING = """fn main() {
    for key in (0..40).collect::<std::collections::HashSet<u32>>() {
        println!("{}", key / 2);
    }
    if std::env::args().len() > 1 {
        std::fs::write("ranks.txt", "first\\nsecond\\n").unwrap();
    }
}
"""
WORKLOADS = {
    "plain": {},
    "with a file": {"args": "file"},
    "declared": {"any_order": True},
    "listed": {"args": "file", "any_order": ["stdout"]},
}


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    folder = crate(tmp_path_factory.mktemp("shuffling"), SHUFFLING, FAST_PACKAGE)
    with open_testbed(open_project(folder), folder / "Cargo.toml") as testbed:
        testbed.plan([WorkloadConfig(name=name, **keys) for name, keys in WORKLOADS.items()], {})
        yield Baseline.of(testbed, testbed.build({}))


def test_runs_that_differ_only_in_order_get_the_narrowest_key(baseline):
    plain, with_file, *_ = baseline.results.values()
    assert "Only the order of its lines differs" in plain.detail
    assert "`any_order = true`" in plain.detail
    assert '`any_order = ["stdout"]`' in with_file.detail
    assert [each.name for each in baseline.behaviours] == ["declared", "listed"]


@pytest.mark.parametrize(
    ("old", "new", "output"),
    [("key / 2", "key / 2 - (key == 2) as u32", "stdout"), ("first\\nsecond", "second\\nfirst", "ranks")],
)
def test_a_lines_count_and_the_other_outputs_order_still_matter(baseline, old, new, output):
    testbed = baseline.testbed
    build = testbed.build({testbed.folder / "src/main.rs": SHUFFLING.replace(old, new).encode()})
    result = baseline.tried(build, baseline.behaviours)
    assert isinstance(result, Failed)
    assert output in result.reason


def test_an_order_that_varies_only_later_gets_the_key_too(baseline):
    plain = next(iter(baseline.results))
    lucky = Baseline(
        baseline.testbed, baseline.build, {}, {plain: baseline.testbed.run(baseline.build, plain).behaviour}
    )
    with pytest.raises(DivergedError) as raised:
        lucky.time(baseline.build, [plain])
    assert "`any_order = true`" in raised.value.conclusion[1]


@pytest.mark.parametrize(
    ("first", "second", "key"),
    [
        (b"a\r\nb\r\n", b"b\r\na\r\n", "any_order = true"),
        (b"a\nb", b"b\na", "any_order = true"),
        (b"a\nb\n", b"b\na", None),
        (b"a\na\nb\n", b"b\nb\na\n", None),
        (b"\xff\n\x01\n", b"\x01\n\xff\n", None),
    ],
)
def test_only_the_same_lines_of_text_are_a_new_order(first, second, key):
    assert Behaviour(0, first, b"", {}).key_for_order(Behaviour(0, second, b"", {}), ()) == key


def test_a_wrong_value_is_refused_at_its_line(tmp_path):
    project = write(crate(tmp_path), {"batuta.toml": '[[stretto.workloads]]\nany_order = "yes"\n'})
    with pytest.raises(UsageError, match=r"batuta.toml:2: `any_order` cannot be 'yes'\. Write `true`"):
        open_project(project)
