# Needs only Python 3.11+ and make: each target sets up the environment that it uses.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
WAREHOUSE ?= .warehouse

FUZZ_SECONDS ?= 30
HARNESSES ?= $(patsubst fuzz/fuzz_%.py,%,$(wildcard fuzz/fuzz_*.py))

.PHONY: benchmarks demo test test-long lint format install fuzz package warehouse

demo: $(INSTALLED)
	$(BIN)/manylayer learn examples/orders.csv --report orders.html

# One thread a worker, so that the workers do not fight over the cores.
test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2

# The tests that take seconds each, such as whole experiments and the manual's examples.
test-long: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 -m "long and not slow"

# The tests in Spark, which needs Java 17 or newer, and in dbt.
warehouse: $(INSTALLED) $(WAREHOUSE)/.installed
	OMP_NUM_THREADS=1 PYTHONPATH=$(abspath $(WAREHOUSE))/spark \
		MANYLAYER_DBT=$(abspath $(WAREHOUSE))/dbt/bin/dbt $(BIN)/pytest -m warehouse tests/export

benchmarks: $(INSTALLED)
	$(BIN)/python -m benchmarks

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: $(INSTALLED)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# Atheris is no part of the dev extra, since it has wheels for few platforms.
fuzz: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt atheris
	set -e; for name in $(HARNESSES); do \
		$(BIN)/python fuzz/run.py $$name -max_total_time=$(FUZZ_SECONDS); done

package:
	PYTHON=$(PYTHON) .ci/package

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[dev]"
	@touch $@

# PySpark runs in the tests' own process. dbt is a command, and gets an environment to itself.
$(WAREHOUSE)/.installed: PIP = -m pip install --quiet --disable-pip-version-check -c $<
$(WAREHOUSE)/.installed: .ci/warehouse.txt | $(BIN)/python
	$(BIN)/python $(PIP) --upgrade --target $(WAREHOUSE)/spark pyspark
	$(BIN)/python -m venv $(WAREHOUSE)/dbt
	$(WAREHOUSE)/dbt/bin/python $(PIP) dbt-duckdb
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("manylayer needs Python 3.11 or newer: name one, as in make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
