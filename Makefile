# Every target sets up what it needs. Only Python 3.14 or later and make are required.
# Ray has no build for 3.15, so lint, test-cluster and bench-cluster need 3.14.
PYTHON ?= python3
BIN := .venv/bin
PROTOS := $(wildcard proto/voronoid_proto/v1/*.proto)
PROTOC = PATH="$(CURDIR)/$(BIN):$$PATH" python -m grpc_tools.protoc -Iproto $(PROTOS) \
	--python_out=$(1) --grpc_python_out=$(1) --mypy_out=quiet:$(1) --mypy_grpc_out=quiet:$(1) \
	&& $(BIN)/python -m grpc_tools.protoc -Iproto proto/voronoid_proto/inference.proto -o$(1)/voronoid_proto/inference.binpb

.PHONY: demo test test-node test-cluster test-crash lint format stubs check-stubs bench bench-cluster soak constraints

demo: .venv/installed
	$(BIN)/voronoid demo

test: .venv/installed
	$(BIN)/pytest

# This one needs Node 26 or later, and openssl.
test-node: .venv/installed
	cd clients/node && npm ci --no-audit --no-fund && npm test

# This one starts Ray, cut off from the network. It needs Linux, root, iproute2 and PostgreSQL.
# Ray forks to add a node, which gRPC's fork handlers may not survive while streams are open.
test-cluster: .venv/installed
	GRPC_ENABLE_FORK_SUPPORT=0 tests/cluster/loopback-only $(BIN)/pytest tests/cluster

test-crash: .venv/installed
	VORONOID_TEST_KILLS=200 $(BIN)/pytest -s tests/clients/test_crash.py

lint: .venv/installed check-stubs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: .venv/installed
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

stubs: .venv/installed
	rm -f proto/voronoid_proto/v1/*_pb2*
	$(call PROTOC,proto)

check-stubs: .venv/installed
	rm -rf .venv/stubs && mkdir .venv/stubs
	$(call PROTOC,.venv/stubs)
	@diff -r -x '*.proto' -x __init__.py -x __pycache__ .venv/stubs/voronoid_proto/v1 proto/voronoid_proto/v1 \
		&& cmp .venv/stubs/voronoid_proto/inference.binpb proto/voronoid_proto/inference.binpb \
		|| { echo 'The generated stubs are stale. Run: make stubs'; exit 1; }

# Peers get the fastest BLAS kernels that the CPU has, whatever the environment pins.
# For example: make bench PARTS='learning search' SHAPES='256x64 500x40' CHART=chart.png AVX2=1
# or: make bench PARTS='forest accuracy drift' DATA=folder. A whole, plain run redraws the chart in the docs.
CHART ?= $(if $(PARTS)$(SHAPES)$(AVX2),,docs/performance.svg)
bench: .venv/installed .venv-peers/installed .venv-mlserver/installed
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(PARTS) \
		--peers .venv-peers --mlserver .venv-mlserver $(if $(DATA),--data $(DATA)) \
		$(if $(SHAPES),--shapes $(SHAPES)) $(if $(CHART),--chart $(CHART)) $(if $(AVX2),--avx2)

# It needs what test-cluster needs. For a tenth of the batches and models: make bench-cluster SIZE=0.1
bench-cluster: .venv/installed
	tests/cluster/loopback-only $(BIN)/python -m benchmarks.cluster $(if $(SIZE),--size $(SIZE))

# 100 million vectors to 1,000 models. For a twentieth of both: make soak SIZE=0.05
soak: .venv/installed
	$(BIN)/python -m benchmarks.soak $(if $(SIZE),--size $(SIZE))

constraints:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet -e '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt -e '.[dev]'
	touch $@

# A peer that cannot be installed is reported as skipped, and tried again in the next run.
# somoclu is compiled for this CPU. CUDAHOME hides any CUDA, since a failed GPU build leaves it unable to train.
.venv-peers/installed: benchmarks/peers/requirements.txt benchmarks/peers/somoclu-requirements.txt
	$(PYTHON) -m venv --clear .venv-peers
	-.venv-peers/bin/pip install --quiet --requirement $< \
		&& CUDAHOME=none CFLAGS='$(FASTEST)' CXXFLAGS='$(FASTEST)' .venv-peers/bin/pip install --quiet --no-cache-dir \
			--no-build-isolation --no-deps --force-reinstall --requirement $(word 2,$^) \
		&& .venv-peers/bin/python -c 'import _somoclu_wrap' && touch $@
.venv-peers/installed: FASTEST := -O3 -march=native -ffast-math

# MLServer runs on nothing newer than 3.12. The variable lets pyenv find that.
MLSERVER_PYTHON ?= PYENV_VERSION=3.12 python3.12
.venv-mlserver/installed: benchmarks/peers/mlserver-requirements.txt
	-$(MLSERVER_PYTHON) -m venv --clear .venv-mlserver && .venv-mlserver/bin/pip install --quiet --requirement $< && touch $@
