BIN := .venv/bin
PORT ?= 8000
WORKERS ?= 2
DATA ?= .data

.PHONY: run test install bench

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
	$(BIN)/pytest -q -n 3 --dist loadfile --no-loadscope-reorder

# PEER is the path of a spirv-fuzz binary, to measure both. Each search for bugs takes BUG_SECONDS of one core.
BUG_SECONDS ?= 200
bench: install
	$(BIN)/python -m bench.speed $(if $(PEER),--peer "$(PEER)")
	$(BIN)/python -m bench.throughput
	$(BIN)/python -m bench.capacity
	$(BIN)/python -m bench.bugs --seconds $(BUG_SECONDS) $(if $(PEER),--peer "$(PEER)")
