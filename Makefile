PYTHON ?= python3
VENV := .venv
BIN := $(abspath $(VENV))/bin
TOO_OLD := "evoflash needs Python 3.15 or newer, but $(PYTHON) is %d.%d. Name another: make PYTHON=python3.15"
FOLDERS := circuit cli codegen common evolve firmware hil reports

.PHONY: run test lint

run: $(VENV)/installed
	$(BIN)/evoflash run examples/pendulums.toml --out out/pendulums

test: $(VENV)/installed-dev
	$(BIN)/pytest -n 2 --dist worksteal

# mypy and import-linter find the package through a link that has the package's name.
lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf .lint/evoflash && mkdir -p .lint/evoflash
	ln -sfn $(abspath $(FOLDERS) $(wildcard *.py)) .lint/evoflash/
	cd .lint && $(BIN)/mypy --config-file ../pyproject.toml -p evoflash
	cd .lint && $(BIN)/lint-imports --no-logo ../pyproject.toml

# A new .python-version makes a new environment, since the packages of another Python are of no use.
$(VENV)/pyvenv.cfg: .python-version
	@$(PYTHON) -c 'import sys; found = sys.version_info[:2]; found >= (3, 15) or sys.exit($(TOO_OLD) % found)'
	$(PYTHON) -m venv --clear $(VENV)

$(VENV)/installed: $(VENV)/pyvenv.cfg pyproject.toml
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
