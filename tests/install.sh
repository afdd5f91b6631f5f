#!/usr/bin/env bash
# Installs the last commit as a user would, from a wheel and from a git URL, and runs it far from the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH PREFECT_API_URL
export STRETTO_HOME=$scratch/home

"${PYTHON:-python3}" -m venv environment
PATH=$scratch/environment/bin:$PATH
git clone --quiet "$root" clone
cp -R clone/examples/matrix-product first
cp -R first second
pip wheel --quiet --no-deps --wheel-dir wheels ./clone
pip install --quiet --constraint clone/constraints.txt wheels/stretto-*.whl
rm -rf clone

# It takes the Rust templates to rewrite and to benchmark, and the HTML ones to report.
stretto doctor
stretto run first --rewrite --profile fast --json >run.json
python -c 'import json, sys; sys.exit(json.load(open("run.json"))["rewrite"]["outcome"] != "rewritten")'
grep -q 'mod stretto_simd' first/rust-output/src/main.rs
test -s first/.stretto/report.html
stretto contract 'ij,jk,kl->il' --shapes 8x90 90x80 80x7

pip uninstall --quiet --yes stretto
pip install --quiet "git+file://$root"
stretto optimize second
grep -q 'lto = "thin"' second/rust-output/Cargo.toml
echo "Both installs work."
