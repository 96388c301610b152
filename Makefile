# Needs only Python 3.11 and make: uv goes into .tools/, everything else into .venv/.
PYTHON ?= $(shell command -v python3.11 || command -v python3)
WORKERS ?= 3
UV := .tools/uv/bin/uv
BIN := .venv/bin

.PHONY: demo test campaign wheel-test benchmark lint install

demo: install
	$(BIN)/loadbay demo $(ARGS)

test: install
	$(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal $(ARGS)

benchmark: install
	$(BIN)/python -m benchmarks $(ARGS)

campaign: install
	$(BIN)/python -m tests.campaign $(ARGS)

wheel-test: $(UV)
	UV=$(abspath $(UV)) PYTHON=$(PYTHON) .ci/wheel

fuzz: install
	FUZZ_ROUNDS=$(or $(FUZZ_ROUNDS),100) $(BIN)/pytest --numprocesses $(WORKERS) --timeout 1800 tests/fuzzing $(ARGS)

api-fuzz: install
	UV=$(abspath $(UV)) .ci/api-fuzz $(ARGS)

lint: export LOADBAY_HOME := .tools/lint-home
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/django-admin makemigrations --check --dry-run --settings tests.settings --pythonpath .

install: $(UV)
	$(UV) sync --quiet --locked --all-extras --python $(PYTHON)

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet "uv~=0.14.0"
