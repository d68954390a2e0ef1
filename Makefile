VENV ?= .venv
PYTHON := $(VENV)/bin/python

.PHONY: setup test lint exhaustive

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --editable ".[dev]"
	touch $@

lint: setup
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy

test: lint
	$(PYTHON) -m pytest tests --ignore tests/exhaustive --numprocesses 2 --dist worksteal
	$(PYTHON) -m pytest conformance

exhaustive: setup
	$(PYTHON) -m pytest tests/exhaustive --verbose --capture no
