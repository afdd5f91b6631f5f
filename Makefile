PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test test-slow test-long test-install lint docs benchmarks

demo: $(READY)
	rm -rf build/demo
	mkdir -p build
	cp -R examples/matrix-product build/demo
	$(BIN)/stretto optimize build/demo --rewrite
	$(BIN)/stretto validate build/demo

# The tests start Stretto hundreds of times, and PYTHONDONTWRITEBYTECODE would have each compile it again.
test: $(READY)
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses=2 --dist=loadfile -m 'not slow'

test-slow: $(READY)
	$(BIN)/pytest --numprocesses=2 --dist=loadfile -m 'slow and not long'

test-long: $(READY)
	$(BIN)/pytest --numprocesses=2 --dist=loadfile -m long

test-install:
	PYTHON=$(PYTHON) tests/install.sh

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/python docs/generate.py

benchmarks: $(READY)
	$(BIN)/python benchmarks/scan_speed.py
	$(BIN)/python benchmarks/flow_overhead.py
	$(BIN)/python benchmarks/rewrite_flow.py
	$(BIN)/python benchmarks/fleet.py
	$(BIN)/python benchmarks/fleet.py --kill-worker
	$(BIN)/python benchmarks/regret.py
	$(BIN)/python benchmarks/learning.py
	$(BIN)/python benchmarks/experts.py
	$(BIN)/python benchmarks/matmul.py
	$(BIN)/python benchmarks/runtime_libraries.py
	$(BIN)/python benchmarks/rewrite_speed.py benchmarks/spellings/*.rs
	$(BIN)/python benchmarks/rewrite_speed.py
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/contractions.py --cpu

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Stretto needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
