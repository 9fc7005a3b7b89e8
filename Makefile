# Every target sets up what it needs in .venv. Python 3.11 or later is the only requirement.
PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
VENV ?= .venv
BIN = $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test test-newest test-oldest lint docs examples

demo: $(VENV)/.installed
	$(BIN)/python example_reports/regenerate.py deliveries --into build/demo

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8

# What fits and scores models, where the libraries differ most from version to version.
MODELLING = tests/experiments tests/models tests/observe tests/plan tests/rules/models tests/rules/plans \
	tests/cli/test_suggest.py tests/test_drop_redundant.py tests/test_measures.py tests/test_watching.py
TEST_TOOLS = hypothesis jsonschema lightgbm openpyxl polars pytest pytest-xdist

# PYTHON should be the newest Python. A deprecation warning fails a test.
test-newest:
	$(PYTHON) -m venv --clear .venv-newest
	.venv-newest/bin/pip install --quiet --disable-pip-version-check --editable . $(TEST_TOOLS)
	.venv-newest/bin/python -m pytest --numprocesses auto --maxprocesses 8 $(MODELLING) \
		-W error::DeprecationWarning -W error::FutureWarning

# PYTHON should be 3.11. Each dependency is held at its lowest allowed version.
test-oldest:
	$(PYTHON) -m venv --clear .venv-oldest
	sed -n '/^dependencies/,/^]/s/^    "\(.*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml > .venv-oldest/floors.txt
	.venv-oldest/bin/pip install --quiet --disable-pip-version-check -r .venv-oldest/floors.txt --editable . $(TEST_TOOLS)
	.venv-oldest/bin/python -m pytest --numprocesses auto --maxprocesses 8 $(MODELLING)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed
	$(BIN)/colsel-lint rules --format markdown > docs/rules.md
	$(BIN)/colsel-lint schema > docs/plan.schema.json
	$(BIN)/colsel-lint schema --markdown > docs/plan-keys.md

examples: $(VENV)/.installed
	$(BIN)/python example_reports/regenerate.py

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.installed
