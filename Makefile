PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test mutations lint api bench

demo: .venv/.product
	$(BIN)/mdpkit solve classic

test: .venv/.test
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest -q -n 2 --dist worksteal

mutations: .venv/.test
	$(BIN)/python tests/mutations.py $(ARGS)

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

api: .venv/.product
	$(BIN)/python docs/make_api.py

bench: .venv/.peers
	$(BIN)/python benchmarks/run.py $(ARGS)

.venv/.product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q "pip>=25.1"
	$(BIN)/python -m pip install -q -e ".[all]"
	touch $@

# One marker file for each dependency group in pyproject.toml.
.venv/.test .venv/.lint .venv/.peers: .venv/.%: .venv/.product
	$(BIN)/python -m pip install -q --group $*
	touch $@
