"""The SIMD kernels at their real width, optimized, on each instruction set, and the settings that govern them."""

import platform
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from support import BY_RULE, FAST_PACKAGE, FIXTURES, kernels_of, report_of, stretto, write

from stretto.base.capacity import usable_cores
from stretto.kernels.files import Limits
from stretto.model import rules
from stretto.model.config import Config
from stretto.model.settings import Options, Settings
from stretto.rewrite.choice import Choice
from stretto.rewrite.draft import FileRewriter
from stretto.rust.exact.declarations import Declarations
from stretto.rust.exact.items import FileDeclarations
from stretto.search.settings import SearchSettings

SPREADS = """fn spreads(xs: &[f32], out: &mut Vec<f32>) {
    for i in 0..xs.len() {
        let mut t = 0.0;
        for j in 0..xs.len() {
            t = t * 0.5 + xs[j] / (1.0 + xs[i]);
        }
        out.push(t);
    }
}

fn main() {
    let n: usize = std::env::args().nth(1).map_or(6000, |n| n.parse().unwrap());
    let xs: Vec<f32> = (0..n).map(|i| (i % 97) as f32 / 7.0).collect();
    let mut out = vec![];
    spreads(&xs, &mut out);
    println!("{out:?}");
}
"""
# What to hide from the dispatcher, and the registers that the kernels must then use.
LEVELS = {"avx512f": (None, "zmm"), "avx2": ("avx512f", "ymm"), "sse2": ("avx512f|avx2", "xmm")}


EXACT = [rule for rule in rules.SIMD if rule not in rules.RELAXED]


def vectorized(source, limits=None, without=(), wanted=EXACT):
    rewriter = FileRewriter.alone(Declarations({"main.rs": FileDeclarations(source.encode())}), "main.rs")
    names = [item.name for item in rewriter.file.functions]
    groups = [
        group for group in rewriter.every_group() if group.rule in wanted and names[group.function] not in without
    ]
    draft = rewriter.draft(Choice(frozenset(groups)))
    return draft.source.decode() + kernels_of(rewriter, draft, limits)


def test_a_string_in_an_unread_macro_keeps_its_line_break_as_it_is():
    guard = 'if xs[i] < 0.0 { return Err(complaint!(first "a\nb")); }'
    source = f"""fn doubled(xs: &[f32], out: &mut [f32]) -> Result<(), String> {{
    for i in 0..xs.len() {{
        {guard}
        for j in 0..out.len() {{
            out[j] += xs[i] * 2.0;
        }}
    }}
    Ok(())
}}
"""
    text = vectorized(source)
    assert "doubled_kernel" in text
    assert guard in text


def fixtures_in_one(change):
    """A program that runs each SIMD rule's fixture."""
    texts = {rule: change((FIXTURES / f"rules/{rule}/before.rs").read_text(), rule) for rule in rules.SIMD}
    modules = "".join(f"mod {rule} {{\n{text}\n}}\n" for rule, text in texts.items())
    main = "".join(f"{rule}::main();" for rule in rules.SIMD)
    return f"{(FIXTURES / 'rules/harness.rs').read_text()}{modules}fn main() {{ {main} }}\n"


def with_kernels(source, rule):
    """The fixtures of the relaxed rules print fewer digits than those rules change."""
    return vectorized(source, wanted={rule, *EXACT} - ({"block_products"} if rule.startswith("vectorize") else set()))


def built(folder, source, *flags):
    write(folder, {"main.rs": source})
    subprocess.run(["rustc", "--edition=2021", "-Awarnings", *flags, "main.rs"], cwd=folder, check=True)
    return folder / "main"


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The original's output, and one optimized build in which `HIDDEN` names the features to pass over."""
    expected = output_of(built(tmp_path_factory.mktemp("original"), fixtures_in_one(lambda source, _: source)))
    detection = r'is_x86_feature_detected!\((".*?")\)'
    hidden = r'(\g<0> && !std::env::var("HIDDEN").unwrap().contains(\1))'
    source = re.sub(detection, hidden, fixtures_in_one(with_kernels))
    return expected, built(tmp_path_factory.mktemp("vectorized"), source, "-O", "--emit=link,asm")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86's instruction sets")
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.slow
def test_each_instruction_set_gives_the_originals_bits(programs, level, monkeypatch):
    (expected, program), (hidden, registers) = programs, LEVELS[level]
    assert re.search(rf"mulpd\s.*%{registers}", program.with_suffix(".s").read_text())
    if not re.search(rf"\b{level}\b", Path("/proc/cpuinfo").read_text()):
        pytest.skip(f"this processor has no {level}")
    monkeypatch.setenv("HIDDEN", hidden or "")
    assert output_of(program) == expected


@pytest.mark.slow
@pytest.mark.slow
def test_neon_gives_the_originals_bits(programs, tmp_path):
    target = "aarch64-unknown-linux-musl"
    libraries = output_of("rustc", "--print=target-libdir", f"--target={target}").strip()
    if not Path(libraries).exists() or not shutil.which("qemu-aarch64"):
        pytest.skip(f"it needs `qemu-aarch64` and `rustup target add {target}`")
    flags = ["-O", f"--target={target}", "-Clinker=rust-lld", "--emit=link,asm"]
    program = built(tmp_path, fixtures_in_one(with_kernels), *flags)
    assert re.search(r"fmul\s+v\d+\.2d", program.with_suffix(".s").read_text())
    assert output_of("qemu-aarch64", program) == programs[0]


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("simd/hazards_*.rs")), ids=lambda path: path.stem)
def test_hazards_are_declined_or_come_out_the_same(tmp_path, fixture):
    source = fixture.read_text()
    expected = output_of(built(tmp_path, source))
    rewritten = vectorized(source, without=["case_unknown_width"])
    assert rewritten.count("_kernel(") >= 8
    assert output_of(built(tmp_path, rewritten)) == expected


@pytest.mark.skipif(usable_cores() < 2 or platform.system() != "Linux", reason="it counts a second thread in /proc")
def test_large_products_from_several_threads_at_once_share_a_few_helpers(tmp_path):
    source = (FIXTURES / "simd/concurrent.rs").read_text()
    *expected, alone = output_of(built(tmp_path, source, "-O")).splitlines()
    *found, with_helpers = output_of(built(tmp_path, vectorized(source, Limits(500, 2)), "-O")).splitlines()
    assert found == expected
    assert (alone, with_helpers) == ("1", "2")


def test_a_literal_whose_type_is_guessed_wrongly_fails_to_compile(tmp_path):
    with pytest.raises(subprocess.CalledProcessError):
        built(tmp_path, vectorized((FIXTURES / "simd/hazards_variables.rs").read_text()), "--emit=metadata")


@pytest.mark.parametrize(("threshold", "is_used"), [(400, True), (401, False)])
def test_a_kernel_runs_from_cpu_threshold_on(tmp_path, threshold, is_used):
    marked = vectorized(SPREADS, Limits(threshold)).replace("t = ready;", "t = ready - ready - 1.0;")
    assert output_of(built(tmp_path, marked), "20").startswith("[-1.0, -1.0") == is_used


@pytest.mark.parametrize(
    ("optimization", "options", "skipped"),
    [
        ({}, Options(), rules.RELAXED),
        ({}, Options(floats="relaxed"), ()),
        ({}, Options(threads=1, floats="relaxed"), ("use_threads",)),
        ({}, Options(enable_simd=False, floats="relaxed"), rules.NEED_SIMD),
        ({"trueno": {"backends": ["cpu", "simd"]}}, Options(), rules.NEED_SIMD),
        ({"trueno": {"backends": ["gpu", "simd"]}}, Options(), rules.RELAXED),
    ],
)
def test_the_settings_choose_the_rules(optimization, options, skipped):
    config = Config.model_validate({"optimization": optimization})
    for tune, more in ((True, ()), (False, ["reserve_heap"])):
        own = replace(options, tune=tune)
        assert set(SearchSettings.of(config, own, Settings.of(config, own), None).skipped_rules) == {*skipped, *more}


def test_kernels_from_an_earlier_run_are_left_alone_and_new_ones_get_their_own_module(tmp_path):
    once = vectorized(SPREADS)
    assert vectorized(once) == once
    twice = vectorized(once + SPREADS.partition("fn main")[0].replace("fn spreads", "fn others"))
    assert re.findall(r"mod (stretto_\w+)|fn (\w+_kernel)", twice) == [
        ("stretto_simd", ""),
        ("", "spreads_kernel"),
        ("stretto_simd2", ""),
        ("", "others_kernel"),
    ]
    assert output_of(built(tmp_path, twice), "40") == output_of(built(tmp_path, SPREADS), "40")


def test_the_runtime_does_not_stand_in_the_way_of_a_later_run():
    once = vectorized((FIXTURES / "rules/block_products/before.rs").read_text())
    later = "fn peaks(a: &[Vec<f64>]) -> Vec<f64> { a.iter().map(|r| r.iter().fold(0.0, |m, x| m + x)).collect() }"
    assert "Blocks::<" in once
    assert "fn peaks_kernel" in vectorized(once + later)


@pytest.mark.slow
def test_a_kernel_is_kept_formatted_free_of_lints_and_reverted(tmp_path):
    config = '[stretto.rewrite]\nskip_rules = ["slice_rows", "reserve_capacity", "vectorize_loops"]\n'
    source = SPREADS.replace("\n", "\r\n")
    write(tmp_path, {"Cargo.toml": FAST_PACKAGE, "batuta.toml": config, "src/main.rs": source})
    report = report_of("optimize", tmp_path, *BY_RULE, "--rewrite", "--threads=1", "--profile=fast")
    kept = [(edit["function"], edit["rule"]) for edit in report["rewrite"]["edits"] if edit["status"] == "kept"]
    assert kept == [("spreads", "vectorize_reductions")]
    result = (tmp_path / "src/main.rs").read_bytes()
    assert result.count(b"\n") == result.count(b"\r\n")
    subprocess.run(["rustfmt", "--edition=2021", "--check", "src/main.rs"], cwd=tmp_path, check=True)
    lints = ["-Dwarnings", "-Aclippy::needless_range_loop"]  # the original has that one
    subprocess.run(["clippy-driver", "--edition=2021", *lints, "src/main.rs"], cwd=tmp_path, check=True)
    assert {target["function"] for target in report_of("scan", tmp_path)["targets"]} <= {"spreads", "main"}
    stretto("revert", tmp_path)
    assert (tmp_path / "src/main.rs").read_bytes() == source.encode()
