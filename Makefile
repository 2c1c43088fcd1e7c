PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

# Exported and read by the shell as a variable, so that quotes in it survive.
ADAPTER ?= $(BIN)/brigade-adapter-fs
export ADAPTER

.PHONY: conformance test lint matrix docs clean

conformance: $(READY)
	$(BIN)/bap-conformance --adapter="$$ADAPTER" $(ARGS)

test: $(READY)
	$(BIN)/pytest -n auto $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

matrix: $(READY)
	$(BIN)/pytest -n auto tests/mutants/test_failure_sets.py

docs: $(READY)
	$(BIN)/python -m conformance.protocol.manual > docs/protocol.md

clean:
	rm -rf .venv dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
