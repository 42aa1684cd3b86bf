PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs wheel-check

demo: .venv/.runtime
	$(BIN)/dus demo

test: .venv/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.dev
	$(BIN)/python docs/generate.py

# The sdist's wheel, with its dependencies, in a new environment and an empty home.
WHEEL_PYTHON ?= $(PYTHON)
wheel-check: .venv/.dev
	set -e; at=$$(mktemp -d); trap 'rm -rf "$$at"' EXIT; \
	$(BIN)/python -m build --no-isolation --outdir "$$at" >/dev/null; \
	$(WHEEL_PYTHON) -m venv "$$at/venv"; \
	"$$at/venv/bin/pip" install --quiet --no-compile -c constraints.txt "$$at"/*.whl; \
	env -i HOME="$$at" PATH="$$PATH" "$$at/venv/bin/dus" demo "$$at/sample" >/dev/null

.venv/.dev: EXTRAS = [dev]
.venv/.runtime .venv/.dev: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Duscode needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.$(EXTRAS)'
	touch .venv/.runtime $@
