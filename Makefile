# `make demo` and `make test` each set up what they need in .venv.
PYTHON ?= python3
BIN := .venv/bin
# Byte-compiling every dependency would take longer than installing it.
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --no-compile
# So each module is compiled when it is first used, and that must be kept.
unexport PYTHONDONTWRITEBYTECODE
# Training is tested on a CPU. The pin lets pip take a CPU build where it is offered one.
TORCH ?= torch==2.13.0
# Many tests wait on a server, so three at once suit even two cores.
PYTEST_OPTIONS ?= -n 3 --dist loadfile

.PHONY: demo test lint setup model

demo: .venv/base
	$(BIN)/marqab demo

test: lint
	$(BIN)/pytest $(PYTEST_OPTIONS)

# Rebuilds the bundled weights in runs/model. Their transformer continues an earlier one, from git.
CORPORA ?= ../shared/corpora ../shared/more-corpora
model: setup
	mkdir -p runs/transformer
	git archive 71d0726:marqab/classifiers/model | tar -x -C runs/transformer
	$(BIN)/marqab train $(CORPORA) --recipe bundled --base runs/transformer --output runs/model

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/dev

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "Marqab needs Python 3.11 to 3.14, for which onnxruntime is built. Install one, then run: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/pip
	@echo "Installing Marqab in .venv; the first time takes a minute or two."
	$(INSTALL) --editable .
	@touch $@

.venv/dev: pyproject.toml | $(BIN)/pip
	@echo "Installing Marqab and its test tools in .venv; the first time takes a few minutes."
	$(INSTALL) "$(TORCH)" --editable ".[kafka,postgres,train,dev]"
	@touch $@ .venv/base
