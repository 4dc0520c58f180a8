# Each target sets up what it needs. `run` and `test` need only Python 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
DEV := .venv-dev/bin
LOWEST := .venv-lowest/bin
COMPILE := $(DEV)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
# Packages are compiled as they are imported. Without the cache, every process that a test starts would do that again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lowest-test lint system-test extended-test openapi stub figures bench accuracy resilience fuzz image-test pins

run: .venv/runtime.installed
	$(BIN)/privacy-cost serve $(ARGS)

test: .venv/test.installed
	$(BIN)/pytest -n auto --maxprocesses 4 $(ARGS)

# Those and the slow ones, with each dependency at the lower bound that pyproject.toml declares.
lowest-test: .venv-lowest/installed
	$(LOWEST)/pytest -n auto --maxprocesses 4 -m "not system and not extended" $(ARGS)

lint: .venv-dev/installed
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy
	$(DEV)/lint-imports

# Needs the programs of .ci/programs: PostgreSQL, Go, Java, Node.js, Chromium, nginx and kubectl.
system-test: .venv-dev/installed
	$(DEV)/pytest -m "(slow or system) and not extended" -n 2 --dist loadfile $(ARGS)

# Needs micromamba too.
TRINO_PREFIX ?= $(CURDIR)/.venv-trino
extended-test: .venv-dev/installed
	test -d $(TRINO_PREFIX) || micromamba create --quiet --yes --prefix $(TRINO_PREFIX) --channel conda-forge trino-server=434
	TRINO_PREFIX=$(TRINO_PREFIX) $(DEV)/pytest -m extended -n 2 --dist loadfile $(ARGS)

openapi: .venv/runtime.installed
	$(BIN)/python -m privacy_cost.api.openapi > openapi/openapi.json

stub: .venv/runtime.installed
	$(BIN)/python -m privacy_cost.questions.stub > service/privacy_cost/__init__.pyi

figures: .venv-dev/installed
	$(DEV)/python -m benchmarks.figures docs/figures

bench: .venv-dev/installed
	$(DEV)/python -m benchmarks.speed
	$(DEV)/python -m benchmarks.table_speed

accuracy resilience fuzz: .venv-dev/installed
	$(DEV)/python -m benchmarks.$@ $(ARGS)

image-test:
	deploy/image-test.sh

pins: .venv-dev/installed
	$(COMPILE) pyproject.toml $(foreach extra,files spark central figures examples fairlearn,--extra $(extra)) --group dev -o requirements/dev.txt
	$(COMPILE) pyproject.toml -c requirements/dev.txt -o requirements/runtime.txt
	$(COMPILE) pyproject.toml --extra files --extra frames --extra central --group test -c requirements/runtime.txt -o requirements/test.txt
	$(COMPILE) pyproject.toml --extra files --extra central --resolution lowest-direct -o requirements/lowest.txt
	$(COMPILE) --group test -c requirements/lowest.txt -o requirements/lowest-test.txt
	$(COMPILE) --group build -o requirements/build.txt

# The pins are complete, and Python compiles what it imports, so pip can skip both steps.
define install
	test -x $(1)/python || $(PYTHON) -m venv $(dir $(1))
	$(1)/python -m pip install --quiet --no-compile --no-deps $(addprefix -r ,$(filter %.txt,$^))
	$(1)/python -m pip install --quiet --no-deps --editable .
	touch $@
endef

.venv/%.installed: requirements/%.txt pyproject.toml
	$(call install,$(BIN))

.venv-dev/installed: requirements/dev.txt pyproject.toml
	$(call install,$(DEV))

.venv-lowest/installed: requirements/lowest.txt requirements/lowest-test.txt pyproject.toml
	$(call install,$(LOWEST))
