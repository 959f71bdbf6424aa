# Every target sets up what it needs in .venv, with the Python that .python-version names.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# Without this, OpenTimelineIO is compiled for whichever old Python is on the PATH.
export VIRTUAL_ENV := $(CURDIR)/.venv

.PHONY: demo lab test lint check-install notebooks results benchmarks scorer detectors

demo: .venv/.base
	$(BIN)/skaldkit demo -o demo.mp4 --overwrite

lab: .venv/.all
	-$(BIN)/python tools/install_models.py
	$(BIN)/jupyter lab notebooks/00_quickstart.ipynb

test: .venv/.dev
	SKALDKIT_LESSON_DATA=simulated $(BIN)/python -m pytest tests notebooks --nbval-lax --nbval-current-env --nbval-cell-timeout 180 $(PYTEST_OPTIONS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

check-install:
	$(PYTHON) tools/check_install.py $(TESTS)

notebooks: .venv/.dev
	SKALDKIT_LESSON_DATA=tv $(BIN)/python tools/run_notebooks.py notebooks/*.ipynb

# Reads tv and msrvtt from $SKALDKIT_DATA, or downloads them.
results: .venv/.dev
	$(BIN)/python -m tools.make_results

benchmarks: .venv/.benchmarks
	$(BIN)/python -m benchmarks

# Reads tv from $SKALDKIT_DATA/tv, or downloads it.
scorer: .venv/.all
	rm -rf runs/scorer
	$(BIN)/skaldkit train relational --data tv --download -o runs/scorer
	cp runs/scorer/scorer.safetensors skaldkit/data/scorer.safetensors

# Reads msrvtt, films and tv from $SKALDKIT_DATA. MORE_FOOTAGE names further folders to train on.
detectors: .venv/.dev
	$(BIN)/python -m tools.train_detector $(SKALDKIT_DATA)/msrvtt $(SKALDKIT_DATA)/films skaldkit/data/sample $(MORE_FOOTAGE)
	$(BIN)/python -m tools.train_titles

$(BIN)/python:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade pip

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e .
	touch $@

.venv/.all: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e ".[all]"
	touch $@

.venv/.dev: pyproject.toml tools/install_models.py | $(BIN)/python
	$(BIN)/python -m pip install -e ".[dev]"
	$(BIN)/python tools/install_models.py --tests
	touch $@

.venv/.benchmarks: .venv/.dev
	$(BIN)/python -m pip install -e ".[benchmarks]"
	$(BIN)/python -m pip install --no-deps moviepy
	touch $@
