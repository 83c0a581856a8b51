PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint broker bench chaos

demo: .venv/installed
	$(BIN)/streamproc demo

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

broker:
	$(PYTHON) -m tools.broker

bench: .venv/installed
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python -m bench

chaos: .venv/installed
	$(BIN)/python -m tools.chaos

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable ".[dev]"
	touch $@
