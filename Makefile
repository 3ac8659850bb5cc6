PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
READY := $(VENV)/.installed

.PHONY: demo test lint types

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: $(READY)
	mkdir -p build/demo
	$(BIN)/python examples/make_noisy_blobs.py build/demo/blobs.csv
	$(BIN)/pwsc cluster build/demo/blobs.csv -k 4 --out build/demo/labels.csv --plot build/demo/clusters.png

# Kernels run with bounds checks, in a cache of their own because numba ignores the flag for cached code.
test: $(READY)
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(abspath build/checked-kernels) $(BIN)/python -m pytest -q -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy and import-linter see solvers/ and problems/ as parts of pwsc only in the installed layout.
types: $(READY)
	rm -rf build/lib build/installed
	$(BIN)/python -m pip install --quiet --no-deps --target build/installed .
	cd build/installed && $(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../mypy pwsc
	cd build/installed && $(BIN)/lint-imports --config ../../pyproject.toml --no-cache
