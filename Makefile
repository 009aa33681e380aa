PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
LOCKED := -r requirements.lock -e .

.PHONY: book quick test lint serve lab bench benchmark coverage constants lock

book: $(READY)
	$(BIN)/hetbias build $(OPTIONS)

quick: $(READY)
	$(BIN)/hetbias build --quick

serve: $(READY)
	$(BIN)/hetbias serve

lab: $(READY)
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c requirements.lock jupyterlab
	$(BIN)/hetbias notebooks chapters
	$(BIN)/jupyter lab $(OPTIONS) chapters

test: $(READY)
	$(BIN)/pytest

# ruff cannot read MyST notebooks, so it gets them as .ipynb.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf _build/lint && mkdir -p _build/lint && cp notebooks/*.md _build/lint
	$(BIN)/jupytext --quiet --to ipynb _build/lint/*.md
	$(BIN)/ruff check _build/lint/*.ipynb
	$(BIN)/mypy

bench benchmark: $(READY)
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c requirements.lock glmm gpboost
	$(BIN)/python benchmarks/run.py $(ONLY)
	$(BIN)/python benchmarks/page.py

coverage: $(READY)
	$(BIN)/python benchmarks/intervals.py $(ONLY)

constants: $(READY)
	$(BIN)/python benchmarks/constants.py $(ONLY)

lock: $(READY)
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet -o requirements.lock

# uv installs the lock file in seconds, where pip takes minutes; but only pip knows of a
# mirror set in pip.conf.
$(READY): requirements.lock pyproject.toml hetbias/__init__.py
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=/path/to/python")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python $(LOCKED) \
		|| $(BIN)/python -m pip install $(LOCKED)
	touch $@
