PYTHON ?= python3
VENV ?= .venv
DEMO_MINUTES ?= 1
BIN := $(VENV)/bin

.PHONY: demo test lint

demo: $(VENV)/.sdk-installed
	rm -rf demo-output
	$(BIN)/sigedge demo -o demo-output --minutes $(DEMO_MINUTES)

# One thread a worker: the workers already fill the cores.
test: $(VENV)/.dev-installed
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=src $(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.sdk-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[sdk]'
	touch $@

$(VENV)/.dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[sdk,bench,dev]'
	touch $@
