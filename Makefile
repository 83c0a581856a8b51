PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint broker bench chaos

demo: .venv/installed
	$(BIN)/streamproc demo

test: .venv/installed
	OMP_NUM_THREADS=1 POLARS_MAX_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadfile $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

broker:
	$(PYTHON) -m tools.broker

bench: .venv/installed .venv/peers/installed
	OMP_NUM_THREADS=1 $(BIN)/python -m bench $(ARGS)

chaos: .venv/installed
	$(BIN)/python -m tools.chaos $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable ".[dev]"
	touch $@

.venv/peers/installed: bench/peers/requirements.txt | .venv/installed
	$(PYTHON) -m venv --without-pip .venv/peers
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv/peers/bin/python --requirement $<
	touch $@
