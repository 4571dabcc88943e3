PYTHON ?= python3
BIN := .venv/bin

.PHONY: figures lab test test-book test-notebooks test-commands check export outputs docs

figures: .venv/.installed
	$(BIN)/visionclt reproduce $(ARGS)

lab: .venv/.installed $(BIN)/jupyter-lab
	$(BIN)/jupyter-lab $(ARGS) nbs/index.ipynb

# The checks and the three suites run side by side, and tiny models gain nothing from more threads.
test: .venv/.developing
	MPLBACKEND=Agg OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1 $(MAKE) -j4 check test-book test-notebooks test-commands

# The chapters wait for one shared run, so they start at once, while the other suites keep the cores busy.
test-book: .venv/.developing
	$(BIN)/nbdev_test --n_workers 2 --timing --path nbs/book

test-notebooks: .venv/.developing
	$(BIN)/nbdev_test --n_workers 2 --timing --skip_folder_re '^([_.]|book$$|paper$$|benchmarks$$)'

# A file's tests stay on one worker, so that its fixtures are built once.
test-commands: .venv/.developing
	$(BIN)/pytest -ra -n 2 --dist loadfile --durations 25

check: .venv/.developing
	$(BIN)/ruff check
	$(BIN)/mypy

export: .venv/.developing
	$(BIN)/nbdev_clean
	$(BIN)/nbdev_export

outputs: .venv/.developing
	$(BIN)/python -m scripts.outputs $(ARGS)

# Quarto is taken from the PATH, or else from conda-forge, or else from PyPI, whose package downloads it from GitHub.
ifneq ($(shell command -v quarto),)
docs: .venv/.developing
	$(BIN)/python -m scripts.site
else ifneq ($(shell command -v micromamba),)
docs: .venv/.developing .venv/quarto/bin/quarto
	micromamba run --prefix "$(CURDIR)/.venv/quarto" $(BIN)/python -m scripts.site
else
docs: .venv/.developing $(BIN)/quarto
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m scripts.site
endif

.venv/quarto/bin/quarto: | $(BIN)/python
	micromamba create --quiet --yes --prefix "$(CURDIR)/.venv/quarto" --channel conda-forge 'quarto>=1.9'

$(BIN)/quarto: | .venv/.developing
	$(BIN)/python -m pip install --quiet -e '.[docs]'

$(BIN)/jupyter-lab: | .venv/.installed
	$(BIN)/python -m pip install --quiet -e '.[lab]'

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: settings.ini setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/.developing: settings.ini setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(PIP_ARGS) -e '.[dev]'
	touch $@ .venv/.installed
