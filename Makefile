PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SLIM := out/slim
# Development uses one version of PyTorch; pyproject.toml publishes a range.
TORCH := torch==2.13.0

.PHONY: demo dev test pytest test-all lint test-slim format

demo: $(VENV)/.installed
	$(BIN)/python examples/demo.py

dev: $(VENV)/.installed-dev

# Three targets, so that `make -j2 test` can run the checks beside the tests.
test: pytest lint test-slim

pytest: dev
	$(BIN)/pytest -q -n 2 --dist loadfile -m "not extended"

test-all: test
	$(BIN)/pytest -q -n 2 --dist loadfile -m extended

lint: dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The slim install of docs/deploy.md, in a clean environment, on a stored export.
test-slim:
	$(PYTHON) -m venv --clear $(SLIM)
	$(SLIM)/bin/python -m pip install -q -r requirements-slim.txt
	$(SLIM)/bin/python -m pip install -q --no-deps .
	$(SLIM)/bin/python -I tests/check_slim_install.py

format: dev
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q $(TORCH) -e .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q $(TORCH) -e ".[dev]"
	touch $@ $(VENV)/.installed
