BIN := .venv/bin
PORT ?= 8000
WORKERS ?= 2
DATA ?= .data

.PHONY: run test install

run: install
	@exec $(BIN)/shadefuzz up --demo --data "$(DATA)" --port $(PORT) --workers $(WORKERS)

install:
	@scripts/setup.sh run

test:
	@scripts/setup.sh test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2 --dist loadfile
