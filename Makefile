PYTHON ?= python3
VENV := .venv
BIN := $(abspath $(VENV))/bin
FOLDERS := cli codegen evolve firmware hil

.PHONY: run test lint

run: $(VENV)/installed
	$(BIN)/evoflash run examples/pendulums.toml --out out/pendulums

test: $(VENV)/installed-dev
	$(BIN)/pytest -n 2 --dist worksteal

# mypy and import-linter find the package through a link that has the package's name.
lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .lint/evoflash
	ln -sfn $(abspath $(FOLDERS) $(wildcard *.py)) .lint/evoflash/
	cd .lint && $(BIN)/mypy --config-file ../pyproject.toml -p evoflash
	cd .lint && $(BIN)/lint-imports --no-logo --config ../pyproject.toml

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
