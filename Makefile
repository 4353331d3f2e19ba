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

# To measure beside them, PEER is a spirv-fuzz binary and RELEASE a checkout of another version.
# Each search for bugs takes BUG_SECONDS of one core.
BUG_SECONDS ?= 120
OTHERS = $(if $(PEER),--peer "$(PEER)") $(if $(RELEASE),--release "$(RELEASE)")
bench: install
	$(BIN)/python -m bench.speed $(OTHERS)
	$(BIN)/python -m bench.throughput
	$(BIN)/python -m bench.capacity
	taskset -c 0 $(BIN)/python -m bench.bugs --seconds $(BUG_SECONDS) $(OTHERS)
