"""Loops that stay on the GPU. A stand-in for the driver interprets their PTX."""

import os
import re
import subprocess
import sys
from importlib.metadata import distribution

import pytest
from offloads import built, marks_on, needs_gpu, observed, stand_in_driver
from regions import ON_THE_GPU, rewriter_of, shapes_seen, with_regions
from support import FAST_PACKAGE, FIXTURES, ROOT

from stretto.kernels.offload import LinearCosts
from stretto.rewrite.kernel_removal import without_kernels

LOOPS = (FIXTURES / "regions/loops.rs").read_text()
LAYERS = (FIXTURES / "regions/layers.rs").read_text()
HEAT = (ROOT / "benchmarks/whole/heat.rs").read_text()


def named(prefix, source=LOOPS):
    return set(re.findall(rf"fn ({prefix}_\w+)", source))


@pytest.fixture(scope="module")
def lifted():
    return with_regions(LOOPS, lambda name: name in named("(?:runs|gives_up|stays)"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("crate")


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return stand_in_driver(tmp_path_factory.mktemp("driver"))


@pytest.fixture(scope="module")
def expected(folder):
    return observed(built(folder, LOOPS), folder)[0]


@pytest.fixture(scope="module")
def program(folder, lifted, expected):
    return (made := built(folder, lifted[0], ON_THE_GPU)).replace(made.with_name("regions"))


def test_a_loop_that_cannot_be_a_region_is_told_why(lifted):
    assert set(lifted[1]) == named("stays")
    assert "trips are independent" in lifted[1]["stays_a_recurrence"]
    assert "`Point::rest`, which is private" in lifted[1]["stays_for_a_private_field"]
    line = LOOPS[: LOOPS.index("spin_loop")].count("\n") + 1
    assert lifted[1]["stays_for_its_pauses"].endswith(f"(`stays_for_its_pauses`, line {line})")


@pytest.mark.parametrize("name", ["heat", "gravity", "training", "life", "clusters"])
def test_the_main_loop_of_each_benchmark_is_a_region(name):
    text, _ = with_regions((ROOT / f"benchmarks/whole/{name}.rs").read_text(), lambda own: own == "main")
    assert re.search(r"_on_gpu\(.*takes_turn\(\) \{\s+for (t|_|epoch) in", text)


def test_the_calls_can_be_taken_out_again(lifted):
    def tokens(text):
        return re.findall(r"\w+|\S", text)

    assert tokens(without_kernels(lifted[0].encode()).decode()) == tokens(LOOPS)


def test_neighbouring_maps_are_one_launch_and_the_list_between_them_is_gone():
    source = """fn main() { maps(&mut vec![1.0; 9]) }
    fn maps(a: &mut Vec<f64>) { for _ in 0..a.len() {
        let b: Vec<f64> = a.iter().map(|x| x * 2.0).collect();
        let c: Vec<f64> = b.iter().map(|x| x + 1.0).collect();
        for i in 0..a.len() { a[i] = c[i] * a[i]; }
        a[0] = a[1];
    } }"""
    text = with_regions(source, lambda name: name == "maps")[0]
    assert (text.count("gpu.launch("), text.count("st.global.f64")) == (1, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="NVIDIA's assembler is only installed on Linux")
@pytest.mark.parametrize("card", ["sm_50", "sm_90"])
def test_nvidias_assembler_takes_every_kernel(lifted, card, tmp_path):
    assembler = distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/bin/ptxas")
    modules = re.findall(r'"\n(\.version.*?)"', lifted[0], re.DOTALL)
    assert len(modules) > len(named("(?:runs|gives_up)"))
    heading, entries = modules[0].partition(".visible")[0], [each[each.index(".visible") :] for each in modules]
    whole = heading + "".join(each.replace("nest(", f"nest{number}(") for number, each in enumerate(entries))
    (tmp_path / "all.ptx").write_text(whole)
    subprocess.run([assembler, f"-arch={card}", "-O1", "all.ptx"], cwd=tmp_path, check=True)


def test_integers_that_are_checked_for_overflow_are_declined():
    assert "overflow" in with_regions(HEAT, lambda name: name == "step", checks_overflow=True)[1]["step"]


@pytest.mark.slow
def test_regions_give_the_originals_bits_output_and_panics(program, expected, driver, tmp_path):
    output, lines = observed(program, tmp_path, **driver)
    assert (output, marks_on("gpu", lines)) == (expected, named("runs"))
    assert expected.count("Err(") == 3


@pytest.mark.slow
def test_on_threads_they_give_the_same(program, expected, tmp_path):
    output, lines = observed(program, tmp_path, STRETTO_GPU="threads")
    # They know at once which trip has failed, and so can do those before it.
    assert (output, marks_on("threads", lines)) == (expected, named("runs") | {"gives_up_before_a_late_panic"})


@pytest.mark.slow
@pytest.mark.parametrize(
    "failing",
    [
        "cuInit:1",
        "cuModuleLoadData:3",
        "cuMemAlloc_v2:4",
        "cuMemcpyHtoD_v2:5",
        "cuLaunchKernel:30",
        "cuMemcpyDtoH_v2:9",
    ],
)
def test_any_failure_of_the_driver_leaves_the_work_to_the_loop(program, expected, driver, tmp_path, failing):
    output, lines = observed(program, tmp_path, **driver, FAILING=failing)
    assert (output, marks_on("gpu", lines) < named("runs")) == (expected, True)


@pytest.mark.slow
def test_data_crosses_once_and_a_small_run_never_loads_the_driver(folder, driver, tmp_path):
    costs = LinearCosts(step_here=1e-5, start=1.0)
    program = built(folder, with_regions(HEAT, lambda name: name == "main", costs)[0], ON_THE_GPU)
    # The stand-in stops a program that calls it with this setting.
    assert marks_on("gpu", observed(program, tmp_path, "12", "20", **driver, FAILING="cuInit:oops")[1]) == set()
    # One word for the checks and the grid, in each of the two regions.
    assert marks_on("gpu", observed(program, tmp_path, "30", "90", **driver, FAILING="cuMemcpyHtoD_v2:4")[1]) == {
        "main"
    }


@pytest.mark.slow
def test_layers_of_different_sizes_stay_on_the_card_and_other_networks_are_left_to_the_loop(folder, driver, tmp_path):
    is_host = named("(?:runs|stays)", LAYERS).__contains__
    text, refusals = with_regions(LAYERS, is_host, shapes_of=shapes_seen(rewriter_of(LAYERS), is_host, tmp_path).get)
    assert set(refusals) == named("stays", LAYERS)
    assert "items differ in size" in refusals["stays_for_a_layer_picked_by_the_trip"]
    original, program = tmp_path / "probed", built(folder, text, ON_THE_GPU)
    for arguments, on_gpu in (((), named("runs", LAYERS)), (("fewer",), set()), (("more", "layers"), set())):
        output, lines = observed(program, tmp_path, *arguments, **driver)
        expected = observed(original, tmp_path, *arguments, STRETTO_SHAPES=os.devnull)[0]
        assert (output, marks_on("gpu", lines)) == (expected, on_gpu)


@pytest.mark.slow
def test_the_added_code_has_no_warnings_in_an_old_edition(folder):
    source = "#![deny(warnings)]\n#![allow(clippy::ptr_arg, clippy::needless_range_loop)]\n" + HEAT
    text = with_regions(source, lambda name: name == "main")[0]
    built(folder, text, ON_THE_GPU, FAST_PACKAGE.replace("2021", "2015"), tool="clippy")


@needs_gpu
def test_a_real_gpu_gives_the_originals_bits(program, expected, tmp_path):
    output, lines = observed(program, tmp_path)
    assert (output, marks_on("gpu", lines)) == (expected, named("runs"))
