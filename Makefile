# Each target makes the virtual environment that it needs, in .venv or under build/.
PYTHON ?= python3
# onnxruntime has no build for Python 3.15: there, give EXTRAS=serve,spark.
EXTRAS ?= embed,serve,spark
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
UV := build/uv/bin/uv
PROJECT := --editable '.[$(EXTRAS)]'

.PHONY: demo test test-arm test-install test-newest test-lowest lint bench grid accuracy

demo: .venv/has-test
	$(BIN)/python examples/sample_data.py build/demo
	$(BIN)/nearkin evaluate build/demo/iris.csv --target species
	$(BIN)/nearkin evaluate build/demo/digits.csv --target digit

test: .venv/has-test
	$(BIN)/python -m pytest -q

test-arm:
	bash tools/test_arm.sh

# The README's commands, on a wheel and on a git URL, installed outside this folder.
test-install:
	$(PYTHON) tools/test_install.py

# The newest release of every dependency. Name the newest Python that Numba supports: PYTHON=python3.15.
test-newest: $(UV)
	$(UV) venv --clear --python $(PYTHON) build/newest
	$(UV) pip install --python build/newest $(PROJECT) --group test
	build/newest/bin/python -m pytest -q

# The floors in pyproject.toml. The test tools have none, so they come second and may move nothing.
test-lowest: $(UV)
	$(UV) venv --clear --python 3.11 build/lowest
	$(UV) pip install --python build/lowest --resolution lowest-direct $(PROJECT)
	$(UV) pip freeze --python build/lowest --exclude-editable > build/lowest/versions.txt
	$(UV) pip install --python build/lowest --constraint build/lowest/versions.txt --group test
	build/lowest/bin/python -m pytest -q

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ROWS)

grid: .venv/has-bench
	$(BIN)/python -m benchmarks.grid $(ROWS)

accuracy: .venv/has-bench
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.recommending
	$(BIN)/python -m benchmarks.spelling

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) 'pip>=25.1'
	$(INSTALL) $(PROJECT)
	touch $@

.venv/has-%: .venv/installed
	$(INSTALL) --group $*
	touch $@

$(UV):
	$(PYTHON) -m venv build/uv
	build/uv/bin/python -m pip install --quiet uv
