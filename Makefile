PYTHON ?= python3
BIN := .venv/bin
# `make run MODELS=0` installs no extras, and so no torch, which only local models need.
MODELS := 1
$(if $(filter 0 1,$(MODELS)),,$(error MODELS must be 0 or 1))

.PHONY: run test test-postgres lint lock messages

run: .venv/installed-models-$(MODELS)
	@$(BIN)/segue serve --demo $(ARGS)

# Three processes keep two cores busy, because many tests wait for servers and workers.
test: .venv/installed
	$(BIN)/pytest -n 3 --dist loadfile $(ARGS)

test-postgres: .venv/installed
	$(BIN)/python -m tests.run_on_postgres -n 3 --dist worksteal $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/segue check --fail-level WARNING
	$(BIN)/segue makemigrations --check --dry-run

# Adds new texts to core/languages/locale/*.po, and removes unused ones. See docs/languages.md.
messages: .venv/installed
	$(BIN)/python -m webapp.extraction

# Pins what is installed. After changing pyproject.toml, first: .venv/bin/pip install -e '.[models,postgres,dev]'
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' | grep -Ev '^(nvidia-|cuda-|triton)' > requirements.lock

.venv/installed-models-0: EXTRAS :=
.venv/installed-models-1: EXTRAS := [models,postgres]
.venv/installed: EXTRAS := [models,postgres,dev]
PIP := $(BIN)/pip --disable-pip-version-check
PACKAGES = --constraint requirements.lock --editable '.$(EXTRAS)'

# uv ignores pip's index settings, so pip takes over if uv fails, as it does behind a mirror.
.venv/installed-models-0 .venv/installed-models-1 .venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 15) else "Segue needs Python 3.15 or newer: make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv
	@echo "Installing segue$(EXTRAS) and its libraries."
	@$(PIP) install --quiet uv && $(BIN)/uv pip install --python .venv $(PACKAGES) || $(PIP) install $(PACKAGES)
	@touch $@
	@test -e .venv/installed || $(PIP) uninstall --quiet --yes uv  # only the tests keep it
