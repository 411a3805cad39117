PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CXX_FILES := $(shell find csrc src tests examples -name '*.cpp' -o -name '*.h')
BUILD_INPUTS := $(shell find csrc src -type f) setup.py pyproject.toml

.PHONY: demo torch test lint format bench docs clean

demo: $(VENV)/.built
	@mkdir -p build
	$(BIN)/genoml-fast scan examples/data/reference_motifs.meme examples/data/chr20_excerpt.fa.gz \
		-o build/demo.tsv
	@head -n 6 build/demo.tsv

test: $(VENV)/.built $(VENV)/.extra-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 $(ARGS)

# Without this, the tests of the convolutional models are skipped. On Linux the CPU build, which is
# far smaller, needs an index or folder that has it, in pip's configuration.
torch: | $(BIN)/python
	$(BIN)/pip install --quiet torch==2.13.0

lint: $(VENV)/.built $(VENV)/.extra-lint torch
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)

format: $(VENV)/.extra-lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CXX_FILES)

# Bytecode is compiled first, as an installed package has it.
bench: $(VENV)/.built $(VENV)/.extra-bench
	$(BIN)/python -m compileall -q genoml_fast
	$(BIN)/pytest benchmarks -W ignore --benchmark-quiet \
		$(if $(GENOME),--genome=$(GENOME)) $(if $(MOTIFS),--motifs=$(MOTIFS)) $(ARGS)

# The API reference, and the pictures that the tutorials draw.
docs: $(VENV)/.built $(VENV)/.extra-test torch
	$(BIN)/python docs/write_api.py > docs/api.md
	mkdir -p build
	$(BIN)/pytest tests/test_docs.py -k tutorial --basetemp build/pictures
	cp build/pictures/*[0-9]/*.png docs/tutorials/

include tests/checks.mk

clean:
	rm -rf build genoml_fast/*.so genoml_fast/include genoml_fast/lib $(VENV)/.built

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# The build tools stay in the environment, so that a rebuild compiles only what changed.
$(VENV)/.built: $(BUILD_INPUTS) | $(BIN)/python
	$(call install,["build-system"]["requires"])
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	touch $@

$(VENV)/.extra-%: pyproject.toml | $(VENV)/.built
	$(BIN)/pip install --quiet --no-build-isolation --editable '.[$*]'
	touch $@

install = $(BIN)/python -c 'import tomllib; \
	print(*tomllib.load(open("pyproject.toml", "rb"))$(1), sep="\n")' \
	| $(BIN)/pip install --quiet --requirement /dev/stdin
