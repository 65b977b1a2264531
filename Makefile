PYTHON ?= python3
BIN := .venv/bin
COHORTS ?= ../shared/cohorts

.PHONY: test demo lint benchmark

# Each test worker keeps to one thread, or the workers would fight over the cores.
test: .venv/installed
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

demo: .venv/installed
	$(BIN)/posterisk demo --out demo --overwrite

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Several hours on two cores. Timings need the machine to themselves.
benchmark: .venv/installed
	for name in intervals coverage hard_cohorts explanation networks replications service scale thinning; \
		do $(BIN)/python -m benchmarks.$$name || exit; done
	for name in accuracy fidelity familiarity resampling speed; \
		do $(BIN)/python -m benchmarks.$$name $(COHORTS) || exit; done
	$(BIN)/python -m benchmarks.studies $(COHORTS) "$$(mktemp -d)"

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
