# Each target makes the virtual environment that it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test test-arm lint bench accuracy

demo: .venv/has-test
	$(BIN)/python examples/sample_data.py build/demo
	$(BIN)/nearkin evaluate build/demo/iris.csv --target species
	$(BIN)/nearkin evaluate build/demo/digits.csv --target digit

test: .venv/has-test
	$(BIN)/python -m pytest -q

test-arm:
	bash tools/test_arm.sh

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ROWS)

accuracy: .venv/has-bench
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.recommending
	$(BIN)/python -m benchmarks.spelling

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) 'pip>=25.1'
	$(INSTALL) --editable '.[embed,serve,spark]'
	touch $@

.venv/has-%: .venv/installed
	$(INSTALL) --group $*
	touch $@
