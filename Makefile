PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

# Exported and read by the shell as a variable, so that quotes in it survive.
ADAPTER ?= $(BIN)/brigade-adapter-fs
export ADAPTER

ORIGINALS := noack list send caporder
CARDSTORE := examples/cardstore
ADAPTER_PG := examples/adapter_pg
THROUGH_THE_RELAY := postgresql://bap@{backend}/bap?sslmode=disable&gssencmode=disable
CLAUDE_VERSION := 2.1.358
CLAUDE := build/host/.installed-$(CLAUDE_VERSION)
ISOLATED := $(BIN)/python -m tests.real_host.isolate
PARTS := suite first_release accounts server adapter harness matrix

.PHONY: conformance test lint matrix slow soak soundness server cardstore postgres postgres-pool postgres-setups host bench docs clean

# Not echoed, as ARGS may hold a credential.
conformance: $(READY)
	@$(BIN)/bap-conformance --adapter="$$ADAPTER" $(ARGS)

test: $(READY)
	$(BIN)/pytest -n auto $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy $(CARDSTORE)/cardstore $(CARDSTORE)/*.py
	$(BIN)/mypy $(ADAPTER_PG)/adapter_pg $(ADAPTER_PG)/pg_flaws $(ADAPTER_PG)/pg_setups $(ADAPTER_PG)/*.py
	$(BIN)/lint-imports
	if command -v actionlint >/dev/null; then actionlint; else echo "actionlint is not on PATH: workflows not checked"; fi

matrix: $(READY) | build
	$(BIN)/bap-mutants check --json build/matrix.json --html build/matrix.html $(ARGS)
	$(BIN)/bap-mutants check --compare build/matrix.json --exhaustive --case C-28 --case 'C-3*' noack caporder

# The builds of one tier, which `matrix` leaves out. They mostly wait.
slow soak: $(READY)
	$(BIN)/bap-mutants check $(ARGS) $$($(BIN)/bap-mutants list | awk '/tier $@]$$/ { print $$1 }')
	$(BIN)/bap-mutants --over-http check $(ARGS) $$($(BIN)/bap-mutants --over-http list | awk '/tier $@]$$/ && $$2 == "mutant" { print $$1 }')

# The short cuts change no verdict. `matrix` shows that on a few cases, and this on all, for four mutants.
soundness: $(READY) | build
	$(BIN)/bap-mutants check --json build/originals.json $(ORIGINALS)
	$(BIN)/bap-mutants check --compare build/originals.json --exhaustive $(ORIGINALS)

# The suite on the reference server, the server's own builds, and the adapter's mutants that live in the backend.
# Many of its own builds sit out a receive of 30 s, so many run at once.
server: $(READY) | build
	$(BIN)/brigade-server-fs -- sh -c 'exec $(BIN)/bap-conformance --bap-server="$$BRIGADE_REST_URL"'
	$(BIN)/bap-mutants --server check -n 12 --json build/server.json --html build/server.html
	$(BIN)/bap-mutants --over-http check --json build/over-http.json \
		$$($(BIN)/bap-mutants --over-http list | awk '!/tier [a-z]+]$$/ && $$2 == "mutant" { print $$1 }')

cardstore: $(READY)
	$(BIN)/pytest -n auto $(CARDSTORE)/scripts $(CARDSTORE)/tests
	$(BIN)/python $(CARDSTORE)/matrix.py $(ARGS)

# Each line gets a throwaway server, whose address only the inner shell knows. The adapter takes its Python from PATH.
# The rehearsal has tight deadlines, so it comes before CI loads the machine. The mutants mostly wait, so many run at once.
postgres postgres-pool postgres-setups: WITH_SERVER = PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python $(ADAPTER_PG)/server.py
postgres postgres-pool: SUITE = $(if $(FORK),env PYTHONPATH="$(abspath $(ADAPTER_PG))" bap-conformance -p pg_forked,bap-conformance)
postgres: PG_MATRIX = $(WITH_SERVER) python $(ADAPTER_PG)/matrix.py -n 16 --timeout 1200
postgres: $(READY)
	$(WITH_SERVER) sh -c 'exec "$$@" --adapter-init="profile init --url $$BAP_PG_URL"' sh bap-harness rehearse \
		--adapter=$(ADAPTER_PG)/adapter-pg
	$(WITH_SERVER) sh -c 'exec "$$@" --adapter-backend=$$BAP_PG_ADDRESS' sh $(SUITE) $(ARGS) \
		--adapter=$(ADAPTER_PG)/adapter-pg --adapter-init='profile init --url $(THROUGH_THE_RELAY)'
ifndef QUICK
	$(PG_MATRIX) $(ARGS:--bap-case=%=--case=%)
else  # X-150 to X-152 cost as much as all the other cases, so each meets only the mutants that must fail it.
	$(PG_MATRIX) --case 'X-??' --case 'X-1[!5]?' --case 'X-15[3-9]' --case 'X-2??'
	$(PG_MATRIX) --case X-150 crossed-sends-deadlock sender-not-locked
	$(PG_MATRIX) --case X-151 heartbeat-writes-back-the-row
	$(PG_MATRIX) --case X-152 sessions-closed-before-the-lock checks-membership-then-writes
endif

# Twice on one database, as on a staging backend that is never wiped. The folder of identities is the fixed pool.
postgres-pool: $(READY) | build
	rm -rf build/pool && mkdir build/pool
	$(WITH_SERVER) sh -c 'set -- "$$@" --adapter-backend=$$BAP_PG_ADDRESS; "$$@" && "$$@"' sh $(SUITE) $(ARGS) \
		--adapter=$(ADAPTER_PG)/adapter-pg --adapter-accounts=12 --adapter-init='profile init --url $(THROUGH_THE_RELAY) --identity-file $(abspath build)/pool/{account}'

# The example's own tests, and its mutants in the set-ups that could hide them.
postgres-setups: SETUP = PYTHONPATH="$(abspath $(ADAPTER_PG))" $(WITH_SERVER) python -m pg_setups
postgres-setups: $(READY)
	$(WITH_SERVER) pytest $(ADAPTER_PG)/tests
	$(SETUP) pool --case X-142 --case X-147 --case X-184 notify-after-commit send-is-retried-blindly deaf-after-reconnect
	$(SETUP) broker --case X-147 deaf-after-reconnect
	$(SETUP) far --case X-158 reads-then-listens

# The harness under the real Claude Code, against a mock model. The first line refuses before anything is downloaded.
host: $(READY)
	$(ISOLATED) true
	$(MAKE) --no-print-directory $(CLAUDE)
	$(BIN)/python -m compileall -q adapter_fs bap_harness  # The sandbox cannot write the bytecode.
	$(ISOLATED) $(BIN)/pytest -n 2 --dist worksteal -p no:cacheprovider --timeout 900 tests/real_host $(ARGS)

# A part that is over its limit fails the target, but not before the others have run.
bench: $(READY)
	status=0; for part in $(PARTS); do $(BIN)/python -m benchmarks.$$part || status=1; done; \
	$(BIN)/python $(ADAPTER_PG)/server.py $(BIN)/python -m benchmarks.relay || status=1; \
	$(BIN)/python $(CARDSTORE)/benchmark.py || status=1; exit $$status

# Each page is written whole or not at all.
docs: $(READY) | build
	$(BIN)/python -m conformance.protocol.manual > build/page && mv build/page docs/protocol.md
	$(BIN)/python -m conformance.protocol.manual rest > build/page && mv build/page docs/rest.md
	$(BIN)/bap-schema openapi > build/page && mv build/page docs/schemas/openapi.json
	$(BIN)/bap-schema report > build/page && mv build/page docs/schemas/report.json
	$(BIN)/bap-schema wire > build/page && mv build/page docs/schemas/wire.json
	$(BIN)/python -m mutants.ledger > build/page && mv build/page docs/ledger.md

clean:
	rm -rf .venv build dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

build:
	mkdir build

$(CLAUDE): | build
	rm -rf build/host
	npm install --prefix build/host --no-audit --no-fund --no-package-lock @anthropic-ai/claude-code@$(CLAUDE_VERSION)
	touch $@

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
