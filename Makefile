PYTHON ?= python3
# The newest Python for which every dependency has wheels. The README's command names it too.
NEWEST := 3.14
BIN := .venv/bin
COHORTS ?= ../shared/cohorts
SURVIVAL ?= ../shared/survival
# Each test worker keeps to one thread, or the workers would fight over the cores.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PYTEST := pytest -q -n auto --maxprocesses 4 --dist loadfile

.PHONY: app quick test test-lowest test-newest test-install demo docs reference guides lint benchmark

app: .venv/installed
	$(BIN)/posterisk app

quick: .venv/installed
	$(ONE_THREAD) $(BIN)/$(PYTEST) -m "not slow"

test: .venv/installed
	$(ONE_THREAD) $(BIN)/$(PYTEST)

test-lowest: .venv-lowest/installed
	$(ONE_THREAD) .venv-lowest/bin/$(PYTEST)

test-newest: .venv-newest/installed
	$(ONE_THREAD) .venv-newest/bin/$(PYTEST)

# The wheel, the source archive and the last commit each run the demo elsewhere. It needs uv.
test-install:
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	uv build --quiet --out-dir "$$scratch"; cd "$$scratch"; \
	for source in ./*.whl ./*.tar.gz "git+file://$(CURDIR)"; do \
		uv tool run --python $(NEWEST) --from "$$source" posterisk demo --out demo; \
		test -s demo/report.html; test -s demo/manuscript.docx; rm -r demo; \
	done

demo: .venv/installed
	$(BIN)/posterisk demo --out demo --overwrite

# The README is the front page, so the site's source is the whole checkout. A warning is an error.
docs: .venv/installed
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs \
		--doctree-dir build/doctrees . build/manual
	@echo "Open build/manual/index.html"

reference: .venv/installed
	$(BIN)/python docs/reference.py

guides: .venv/installed
	$(BIN)/python -m docs.guides

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Several hours on two cores. Timings need the machine to themselves.
benchmark: .venv/installed
	for name in intervals coverage horizon_coverage hard_cohorts explanation networks \
		replications service scale thinning monitoring overlap weighted_intervals added_value \
		false_alarms regression_wins true_risks verdicts visits censoring polling treatment \
		unknown_speed; \
		do $(BIN)/python -m benchmarks.$$name || exit; done
	for name in accuracy patients_needed fidelity familiarity unknown_values resampling speed horizon_cost \
		sampled_fits not_measured app release; \
		do $(BIN)/python -m benchmarks.$$name $(COHORTS) || exit; done
	$(BIN)/python -m benchmarks.horizon_accuracy $(SURVIVAL)
	$(BIN)/python -m benchmarks.updating $(COHORTS)/..
	for name in short_models directions regressions misreads; \
		do $(BIN)/python -m benchmarks.$$name $(COHORTS) $(SURVIVAL) || exit; done
	$(BIN)/python -m benchmarks.studies $(COHORTS) "$$(mktemp -d)"

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# Each lower bound becomes a pin, so bounds that cannot be installed together fail here.
.venv-lowest/installed: pyproject.toml
	$(PYTHON) -m venv .venv-lowest
	grep -oE '[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > .venv-lowest/pins.txt
	.venv-lowest/bin/pip install --quiet --constraint .venv-lowest/pins.txt --editable ".[dev]"
	touch $@

# Nothing is pinned, so this has what a new user gets, such as a JAX that Python 3.11 cannot install.
.venv-newest/installed: pyproject.toml
	python$(NEWEST) -m venv --clear .venv-newest
	.venv-newest/bin/pip install --quiet --editable ".[dev]"
	touch $@
