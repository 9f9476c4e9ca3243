# Needs only make and the Python of .python-version. Everything is installed into .venv.
VENV ?= .venv
PYTHON := $(VENV)/bin/python
SYSTEM_PYTHON ?= python$(shell cat .python-version)

.PHONY: help install demo test test-lowest lint docs

help:
	@echo "make demo     simulate a star with planets, search it and draw the report"
	@echo "make test     run the tests"
	@echo "make test-lowest  run them on the lowest versions that pyproject.toml allows"
	@echo "make lint     check style and types"
	@echo "make docs     update the generated tables in docs/"
	@echo "make reproduce  check the paper's claims (35 minutes)"
	@echo "make bench    time the search beside its peers"
	@echo "make install  only install, as $(VENV)/bin/transitsig"

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(SYSTEM_PYTHON) -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --editable .
	@touch $@

# An extra of pyproject.toml, such as $(VENV)/.installed-test.
$(VENV)/.installed-%: $(VENV)/.installed
	$(PYTHON) -m pip install --quiet --editable ".[$*]"
	@touch $@

demo: install
	$(PYTHON) examples/demo.py output/demo

test: $(VENV)/.installed-test
	$(PYTHON) -m pytest -q -n auto --maxprocesses 4

# In an environment of its own, with each lower bound as a pin.
LOWEST := $(VENV)/lowest
test-lowest:
	$(SYSTEM_PYTHON) -m venv $(LOWEST)
	sed -nE '/^dependencies/,/^]/ s/^ *"([a-z0-9-]+)[^>]*>=([0-9.]+)",.*/\1==\2/p' pyproject.toml > $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install --quiet --constraint $(LOWEST)/pins.txt --editable ".[test]"
	$(LOWEST)/bin/python -m pytest -q $(LOWEST_TESTS)

lint: $(VENV)/.installed-lint
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy

docs: install
	$(PYTHON) docs/generate.py

-include reproductions/targets.mk benchmarks/targets.mk
