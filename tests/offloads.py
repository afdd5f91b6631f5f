"""What the tests of offloads to other backends share."""

import json
import os
import subprocess
from functools import partial

import pytest
from support import FAST_PACKAGE, FIXTURES, crate, kernels_of, why_no_gpu

from stretto.cargo.dependencies import with_dependencies
from stretto.kernels.offload import LinearCosts, Offload
from stretto.model.patterns import Pattern
from stretto.model.timings import Expert
from stretto.offload.requests import dependencies_of
from stretto.rewrite.choice import Choice
from stretto.rewrite.draft import FileRewriter
from stretto.rust.exact.declarations import Declarations
from stretto.rust.exact.items import FileDeclarations

KERNELS = (FIXTURES / "offloads/kernels.rs").read_text()
ALWAYS_PAYS = LinearCosts(step_here=1.0)
NESTS = ("vectorize_reductions", "vectorize_updates", "block_products", "use_threads")
needs_gpu = pytest.mark.skipif(bool(why_no_gpu()), reason=why_no_gpu())
needs_trueno = pytest.mark.skipif(
    not os.environ.get("TEST_TRUENO"), reason="Trueno takes minutes to build: set TEST_TRUENO=1, with a Vulkan driver"
)


def routed(source, expert=Expert.GPU, costs=ALWAYS_PAYS, *, is_relaxed=False):
    """Each function is offered all of the expert's routes, marked with its name. Gives the text and the routes."""
    rewriter = FileRewriter.alone(Declarations({"main.rs": FileDeclarations(source.encode())}), "main.rs")
    names = [item.name for item in rewriter.file.functions]
    kinds = [(pattern, kind) for pattern in (Pattern.MATMUL, Pattern.CONVOLUTION) for kind in ("f32", "f64")]
    route = partial(Offload, "main.rs", expert=expert, costs=costs, is_relaxed=is_relaxed)
    routes = frozenset(
        route(number, pattern, kind, name)
        for number, name in enumerate(names)
        for pattern, kind in (kinds if expert is Expert.GPU else kinds[:1])
    )
    wanted = {*NESTS, *(["fuse_multiply_add"] if is_relaxed else [])}
    groups = frozenset(group for group in rewriter.every_group() if group.rule in wanted)
    draft = rewriter.draft(Choice(groups, offloads=routes))
    return draft.source.decode() + kernels_of(rewriter, draft), routes


def built(folder, source, routes=(), manifest=FAST_PACKAGE, tool="build"):
    text = with_dependencies(manifest.encode(), dependencies_of(each.expert for each in routes)).decode()
    crate(folder, source, text)
    done = subprocess.run(
        ["cargo", tool, "--release", "--target-dir=target"], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return folder / "target/release/sample"


def stand_in_driver(folder):
    """Gives the environment in which programs load it."""
    flags = ["-O", "--edition=2021", "--crate-type=cdylib", "-o", folder / "libcuda.so"]
    subprocess.run(["rustc", *flags, FIXTURES / "offloads/driver.rs"], check=True)
    return {"LD_LIBRARY_PATH": str(folder)}


def observed(program, folder, *arguments, **environment):
    """Its output on both streams, and its telemetry."""
    (file := folder / "telemetry.jsonl").unlink(missing_ok=True)
    variables = os.environ | {"STRETTO_TELEMETRY": str(file)} | environment
    output = subprocess.check_output(
        [program, *arguments], stderr=subprocess.STDOUT, text=True, env=variables, timeout=200
    )
    return output, [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def marks_on(backend, lines):
    return {line["mark"] for line in lines if line["backend"] == backend and line["operation"] != "start"}
