"""Decisions, on timings recorded on an H100."""

import json
from dataclasses import replace

import pytest
from support import ROOT, report_of, stretto, targets_in, write

from stretto.measure.profile_file import read_profile
from stretto.model.config import Config
from stretto.model.settings import Options, Settings
from stretto.model.timings import MachineProfile
from stretto.routing import stage

H100_FILE = ROOT / "configs/machines/h100.json"
H100 = read_profile(H100_FILE)
BODIES = {
    "add": "for i in 0..n { c[i] = a[i] + b[i]; }",
    "sum": "for i in 0..n { c[0] += a[i]; }",
    "sum_until": "for i in 0..n { if a[i] < 0.0 { break; } c[0] += a[i]; }",
    "matmul": "for i in 0..n { for j in 0..n { for k in 0..n { c[i * n + j] += a[i * n + k] * b[k * n + j]; } } }",
}


def routed(kernel, n, machine=H100, calls=1, config=None, **options):
    (target,) = targets_in(f"fn f(a: &[f32], b: &[f32], c: &mut [f32]) {{ let n = {n}; {BODIES[kernel]} }}")
    targets = [replace(target, calls=calls)]
    settings = Settings.of(
        Config.model_validate({"optimization": config or {}}), Options(**{"enable_gpu": True} | options)
    )
    return stage.routed(
        targets, settings, stage.Measured(machine, machine.timings) if machine else stage.Measured()
    ).targets[0]


@pytest.mark.parametrize(
    ("kernel", "n", "options", "recommended", "selected", "reason"),
    [
        ("matmul", 8192, {}, "gpu", "gpu", "start-up of 253 ms over 1 call"),
        ("matmul", 4096, {"threads": 1}, "gpu", "gpu", "for SIMD"),
        ("matmul", 1024, {}, "gpu", "simd", "SIMD takes 4.88 ms (threads) against 254 ms for the GPU"),
        ("matmul", 1024, {"calls": 100}, "gpu", "gpu", "over 100 calls"),
        ("matmul", 499, {"calls": 10**6}, "gpu", "simd", "under gpu_threshold (500)"),
        ("matmul", 500, {"calls": 10**6}, "gpu", "gpu", "interpolated"),
        ("matmul", 4096, {"gpu_threshold": 5000}, "gpu", "simd", "under gpu_threshold"),
        ("matmul", 4096, {"enable_gpu": False}, "gpu", "simd", "the GPU is not enabled"),
        ("matmul", 4096, {"machine": replace(H100, gpu=None)}, "gpu", "simd", "there is no GPU"),
        ("matmul", 1024, {"enable_simd": False}, "gpu", "gpu", "for scalar"),
        ("matmul", 64, {"enable_simd": False}, "simd", "scalar", "SIMD is disabled"),
        ("matmul", 8192, {"config": {"trueno": {"backends": ["simd", "gpu"]}}}, "gpu", "gpu", "for SIMD"),
        ("matmul", 4096, {"config": {"trueno": {"backends": ["cpu", "gpu"]}}}, "gpu", "scalar", "comes first"),
        ("sum", 2**24, {"calls": 10**6}, "gpu", "simd", "9.98 ms for the GPU"),
        ("sum", 499, {}, "scalar", "scalar", "under cpu_threshold (500)"),
        ("sum", 500, {}, "scalar", "simd", "for scalar"),
        ("sum", 256, {"config": {"trueno": {"cpu_threshold": 0}}}, "scalar", "simd", "for scalar"),
    ],
)
def test_measured_choices(kernel, n, options, recommended, selected, reason):
    target = routed(kernel, n, **options)
    assert (target.recommended, target.selected, target.basis) == (recommended, selected, "measured")
    assert reason in target.reason[0].lower() + target.reason[1:] or reason in target.reason


@pytest.mark.parametrize(
    ("kernel", "n", "selected"),
    [
        ("add", 999_999, "scalar"),
        ("add", 1_000_000, "simd"),
        ("sum", 9_999, "scalar"),
        ("sum", 10**9, "simd"),
        ("matmul", 18_000, "simd"),
        ("matmul", 19_000, "gpu"),
        ("matmul", "asked()", "simd"),
        ("add", "asked()", "scalar"),
        ("sum_until", 10**6, "scalar"),
    ],
)
def test_choices_by_rule(kernel, n, selected):
    target = routed(kernel, n, benchmark=False)
    assert (target.selected, target.basis, target.timings) == (selected, "rule", ())


def test_figures_say_where_they_come_from():
    sources = [{cost.expert: cost.source for cost in routed("matmul", n).timings} for n in (256, 300, 4096, 20_000)]
    assert [each["gpu"] for each in sources] == ["measured", "interpolated", "measured", "extrapolated"]
    assert sources[2]["scalar"] == "extrapolated"


def test_an_unknown_size_gives_the_sizes_at_which_the_choice_changes():
    target = routed("matmul", "asked()")
    assert (target.elements, target.selected, target.timings) == (None, "simd", ())
    assert [point.backend for point in target.switch_points] == ["scalar", "simd", "gpu"]
    side = round(target.switch_points[-1].from_elements ** 0.5)
    assert [routed("matmul", n).selected for n in (side - 1, side)] == ["simd", "gpu"]
    assert f"gpu from {side * side:,}" in target.reason


def test_a_noisy_timing_does_not_make_the_choice_flip_back_and_forth():
    def is_noisy(timing):
        return (timing.expert, timing.candidate.pattern, timing.candidate.shape[0]) == ("gpu", "matmul", 4096)

    timings = [replace(each, samples=(1e4,)) if is_noisy(each) else each for each in H100.timings]
    noisy = replace(H100, timings=timings)
    assert routed("matmul", 4096, noisy, calls=1000).selected == "simd"
    assert [each.backend for each in routed("matmul", "asked()", noisy, calls=1000).switch_points] == [
        "scalar",
        "simd",
        "gpu",
    ]


def test_numpy_stands_for_simd_without_rust():
    machine = MachineProfile(cpu=H100.cpu, timings=[each for each in H100.timings if each.expert == "numpy"])
    target = routed("matmul", 256, machine, enable_gpu=False)
    assert (target.selected, "(numpy)" in target.reason) == ("simd", True)


def test_planning_for_another_machine(project):
    write(project, {"batuta.toml": 'stretto.hints = [{ function = "compose", calls = 1000 }]'})
    report = report_of("optimize", project, "--direct", "--enable-gpu", "--machine", H100_FILE)
    assert (report["targets"][0]["selected"], report["warnings"]) == ("gpu", [])
    assert "H100" in report["machine"]["gpu"]["name"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{\n oops", "m.json:2: not valid JSON"),
        ('{"name": "x"}', "not a machine profile"),
        ('{"schema": 2}', "Upgrade Stretto"),
        (json.dumps({"schema": 1, "timings": [{"expert": "tpu"}]}), "`timings.0.candidate`"),
    ],
)
def test_a_broken_profile_is_wrong_usage(project, content, message):
    write(project, {"m.json": content})
    assert message in stretto("optimize", project, "--machine", project / "m.json", status=2).stderr
