PYTHON ?= python3
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
BIN := .venv/bin
INSTALL := $(BIN)/pip install -q -c constraints.txt

.PHONY: demo test test-install docs lint types pytest peers postgres browser

demo: .venv/core
	mkdir -p build
	$(BIN)/hanka fit examples/data/credit_data.csv --target Status --out build/credit.hanka --report build/report.html
	$(BIN)/hanka predict build/credit.hanka examples/data/credit_data.csv --out build/predictions.csv
	head -n 4 build/predictions.csv

test: .venv/all postgres browser
	$(MAKE) -j 2 types docs lint
	$(MAKE) pytest

lint: .venv/all
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports

types: .venv/all
	$(BIN)/mypy

# Tests start many processes, which should not each compile the source. They run side by side, so no
# thread may spin while it waits.
pytest: .venv/all
	$(BIN)/python -m compileall -q src
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist loadgroup

# Exported SQL is tested in a real server, which the tests start.
postgres:
	command -v initdb || ls /usr/lib/postgresql/*/bin/initdb || (apt-get update -q && apt-get install -qy postgresql)

# Reports are tested in a real browser, with a font for Japanese.
browser:
	(command -v chromium || command -v chromium-browser || command -v google-chrome) && fc-list :lang=ja | grep -q . || (apt-get update -q && apt-get install -qy chromium fonts-noto-cjk)

test-install:
	$(PYTHON) tests/manual/clean_install.py

docs: .venv/all
	$(BIN)/sphinx-build -q -W -d build/doctrees docs build/site

.venv/core: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) 'pip>=25.1'
	$(INSTALL) -e .
	touch $@

# On Linux, the CPU build of PyTorch is on its makers' own index, unless pip already knows of a copy.
.venv/all: .venv/core
	$(INSTALL) torch 2>/dev/null || $(INSTALL) torch --extra-index-url $(TORCH_INDEX)
	$(INSTALL) -e '.[all]' --group dev
	touch $@

# The benchmarks' peers need older libraries, so they get an environment of their own (2 GB).
peers:
	$(PYTHON) -m venv .peers
	.peers/bin/pip install -q torch==2.13.0
	.peers/bin/pip install -q -r benchmarks/peers.txt
	.peers/bin/pip install -q --no-deps fastai==2.8.7
