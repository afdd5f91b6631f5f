"""A plain triple loop after `vectorize_reductions`, against NumPy's BLAS on as many threads.

    python benchmarks/matmul.py [--sizes 256 1024 2048]

Both times are of the product alone, the best of several, with the result's allocation. The kernel keeps each sum's
order and so cannot use FMA, which BLAS does.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from stretto.engine.cores import usable_cores
from stretto.engine.measure.host import alone_on_host
from stretto.engine.rewrite.draft import Choice, FileRewriter
from stretto.engine.rewrite.vector.module import Limits
from stretto.engine.rust.exact.declarations import Declarations, FileDeclarations

SOURCE = Path(__file__).with_name("matmul.rs")
TYPES = {"f32": "float32", "f64": "float64"}
WITH_NUMPY = """
import sys, timeit, numpy
n, repeats = int(sys.argv[1]), int(sys.argv[2])
a, b = numpy.random.default_rng(0).random((2, n, n)).astype(sys.argv[3])
print(min(timeit.repeat(lambda: a @ b, number=1, repeat=repeats)))
"""


def build(folder: Path, element: str, threads: int) -> Path:
    source = SOURCE.read_bytes().replace(b"f64", element.encode())
    rewriter = FileRewriter(Declarations({"main.rs": FileDeclarations.read(source)}), "main.rs")
    wanted = ("vectorize_reductions", "use_threads")
    draft = rewriter.draft(Choice(frozenset(group for group in rewriter.every_group() if group.rule in wanted)))
    (folder / "main.rs").write_bytes(
        draft.source + rewriter.kernel_module(draft, Limits(most_threads=threads)).encode()
    )
    subprocess.run(["rustc", "--edition=2021", "-Copt-level=3", "main.rs"], cwd=folder, check=True)
    return folder / "main"


def seconds(*command: object, threads: int) -> float:
    environment = os.environ | dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), str(threads))
    return float(subprocess.run(list(map(str, command)), env=environment, capture_output=True, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[256, 1024, 2048])
    sizes = parser.parse_args().sizes
    print(
        f"| Speed as a share of BLAS's | {' | '.join(f'n = {n:,}' for n in sizes)} |\n"
        + "|---" * (len(sizes) + 1)
        + "|"
    )
    with tempfile.TemporaryDirectory() as folder, alone_on_host():
        for element, numpy_type in TYPES.items():
            for threads in sorted({1, usable_cores()}):
                program, shares = build(Path(folder), element, threads), []
                for n in sizes:
                    repeats = max(3, min(100, 2**32 // n**3))
                    blas = seconds(sys.executable, "-c", WITH_NUMPY, n, repeats, numpy_type, threads=threads)
                    shares.append(f"{blas / seconds(program, n, repeats, threads=threads):.2f}")
                print(f"| {element}, threads: {threads} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
