PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup verify summary test lint gpu

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@

verify: setup
	$(BIN)/bayesmeta verify

# The verdicts that are kept under version control.
summary: verify
	cp reports/latest/summary.md reports/summary.md

# The tests compile many programs and run each briefly, and these flags halve that time.
# XLA aborts on a flag that it lacks, so they are tried first.
QUICK_XLA := --xla_cpu_use_fusion_emitters=false --xla_backend_optimization_level=1 \
	--xla_cpu_parallel_codegen_split_count=1
TRY_XLA := XLA_FLAGS="$(QUICK_XLA)" $(BIN)/python -c "import jax; jax.devices()" 2>/dev/null

test: setup
	if $(TRY_XLA); then export XLA_FLAGS="$(QUICK_XLA)"; fi; \
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

# Installs nothing, so a CUDA build of JAX stays. It uses PYTHON if that is given, and else .venv.
GPU_PYTHON := $(if $(filter file,$(origin PYTHON)),$(firstword $(wildcard $(BIN)/python) $(PYTHON)),$(PYTHON))
GPU_TESTS ?= tests/samplers tests/simulation tests/kinds/generative

gpu: export PYTHONPATH := $(CURDIR)
gpu: export XLA_PYTHON_CLIENT_PREALLOCATE := false
gpu:
	$(GPU_PYTHON) benchmarks/gpu.py; timed=$$?; \
	$(GPU_PYTHON) -m pytest -q -n auto --maxprocesses 6 --dist loadfile $(GPU_TESTS) && exit $$timed

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
