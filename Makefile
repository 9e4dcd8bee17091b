PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TESTS ?= tests/tables tests/base/test_frames.py tests/base/test_timeline.py tests/base/test_timetable.py
LOWEST := $(VENV)-lowest

# Libraries are installed without bytecode, since few of their modules are ever imported. Those few must keep theirs.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-lowest lint docs wheel bench

demo: $(VENV)/has-core
	$(BIN)/phasecast forecast examples/el_nino.csv --horizon 24

# Idle BLAS threads would spin on the cores that the other workers need.
test: export OPENBLAS_THREAD_TIMEOUT = 4
test: $(VENV)/has-test
	$(BIN)/pytest -q -n auto --dist worksteal

# The README's command and the tests of files and time axes, on the lowest version of each library that pyproject.toml allows.
test-lowest: $(LOWEST)/has-lowest
	$(LOWEST)/bin/phasecast forecast examples/el_nino.csv --horizon 24 -o $(LOWEST)/forecast.csv
	$(LOWEST)/bin/pytest -q -o cache_dir=$(abspath $(LOWEST))/pytest $(TESTS)

# Each version of Numba would overwrite the other's compiled kernels.
test-lowest: export NUMBA_CACHE_DIR = $(abspath $(LOWEST))/numba

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: export NO_MKDOCS_2_WARNING = 1
docs: $(VENV)/has-docs
	$(BIN)/mkdocs build --quiet

# The wheel runs from a folder of its own, on the environment's libraries.
wheel: $(VENV)/has-core
	rm -rf dist $(VENV)/wheel
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .
	$(BIN)/pip install --quiet --no-deps --target $(VENV)/wheel dist/*.whl
	cd $(VENV)/wheel && ../bin/python -m phasecast forecast "$(CURDIR)/examples/el_nino.csv" --model linear --horizon 24 -o forecast.csv --report forecast.html

bench: $(VENV)/has-bench
	$(BIN)/python benchmarks/speed.py

$(VENV)/has-core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

$(LOWEST)/has-lowest: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[test]"
	touch $@

$(VENV)/has-%: $(VENV)/has-core
	$(BIN)/pip install --quiet --no-compile --editable ".[$*]"
	touch $@
