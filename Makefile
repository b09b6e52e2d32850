PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test peers

demo: .venv/installed
	mkdir -p build
	$(BIN)/hanka fit examples/data/credit_data.csv --target Status --out build/credit.hanka
	$(BIN)/hanka predict build/credit.hanka examples/data/credit_data.csv --out build/predictions.csv
	head -n 4 build/predictions.csv

test: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n auto --dist loadgroup

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q 'pip>=25.1'
	$(BIN)/pip install -q -c constraints.txt -e '.[all]' --group dev
	touch $@

# The benchmarks' peers need older libraries, so they get an environment of their own (2 GB).
peers:
	$(PYTHON) -m venv .peers
	.peers/bin/pip install -q torch==2.13.0
	.peers/bin/pip install -q -r benchmarks/peers.txt
	.peers/bin/pip install -q --no-deps fastai==2.8.7
