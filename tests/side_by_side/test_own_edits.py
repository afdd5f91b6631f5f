"""`--rewrite` tries its own edits side by side before it applies them."""

import pytest
from support import FAST_PACKAGE, FIXTURES, crate

from stretto.flows import order
from stretto.model.settings import Options
from stretto.rewrite.rules import borrow_values
from stretto.rust import edits
from stretto.tasks.direct import Executor

COLUMNS = (FIXTURES / "rewrite/columns.rs").read_text()
WEIGHING = """
fn weight(rows: &[Vec<i64>], count: usize) -> usize {
    (0..count % 9000).map(|_| rows[0].clone().len()).sum()
}
"""
CALL = 'println!("{}", weight(&[vec![1; 50_000]], 8000));'


@pytest.mark.slow
def test_an_edit_that_is_wrong_beyond_the_workload_is_dropped_and_the_others_stay(tmp_path, monkeypatch):
    sound = borrow_values.rewrite

    def rewrite(function, site):
        is_faulty = site.text == "rows[0].clone()"
        return [edits.replace(site, "rows[rows.len() - 1]")] if is_faulty else sound(function, site)

    monkeypatch.setattr(borrow_values, "rewrite", rewrite)
    crate(tmp_path, COLUMNS.replace("fn main() {", f"fn main() {{ {CALL}") + WEIGHING, FAST_PACKAGE)
    (tmp_path / "batuta.toml").write_text('[stretto.rewrite]\nskip_rules = ["slice_rows", "hoist_invariants"]\n')
    report = order.optimize(
        tmp_path, Options(benchmark=False, rewrite=True, profile="fast", enable_simd=False), Executor()
    )
    (dropped,) = (each for each in report.rewrite.edits if (each.function, each.rule) == ("weight", "borrow_values"))
    assert (dropped.status, "`weight(&[" in dropped.reason) == ("declined", True)
    assert (report.rewrite.outcome, WEIGHING in (tmp_path / "src/main.rs").read_text()) == ("rewritten", True)
