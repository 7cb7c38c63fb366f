PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check reference

demo: .venv/product
	$(BIN)/crimescape demo --out out

test: .venv/tools
	$(BIN)/pytest -n auto

check: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/product
	$(BIN)/python -m crimescape.cli.reference > docs/reference.md

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/tools: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@ .venv/product
