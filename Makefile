VENV ?= .venv
PYTHON := $(VENV)/bin/python

.PHONY: setup test lint exhaustive models oldest gpu

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --editable ".[dev]"
	touch $@

lint: setup
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	$(VENV)/bin/lint-imports --no-logo

test: lint
	$(PYTHON) -m pytest tests --ignore tests/exhaustive --numprocesses 2 --dist worksteal
	$(PYTHON) -m pytest conformance --backend impl-cpu --backend impl-torch --numprocesses 2 --dist loadgroup

exhaustive: setup
	$(PYTHON) -m pip install --quiet torchao==0.18.0
	$(PYTHON) -m pytest tests/exhaustive --verbose --capture no
	$(PYTHON) -m pytest conformance --numprocesses 2 --dist loadgroup

# diffusers and peft serve this proof alone.
models: setup
	$(PYTHON) -m pip install --quiet --editable ".[models]"
	HF_HUB_OFFLINE=1 $(PYTHON) -m pytest tests/exhaustive/test_architectures.py --numprocesses 2 $(ARGS)

# Every lower bound, exactly. The tests that are left out describe the pinned peers, or need asv;
# transformers 5.0.0 never scales GPT-2's projections.
OLDEST := .envs/oldest/bin/python
LOWER_BOUNDS := import tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
	extras = project["optional-dependencies"]; \
	print("\n".join(project["dependencies"] + extras["cuda"] + extras["conformance"]).replace(">=", "=="))

.envs/oldest/installed: pyproject.toml
	python3 -m venv .envs/oldest
	$(OLDEST) -c '$(LOWER_BOUNDS)' > .envs/oldest/pins.txt
	$(OLDEST) -m pip install --quiet -r .envs/oldest/pins.txt transformers==5.0.0 \
		gfloat hypothesis mpmath playwright randomgen "setuptools>=77"
	touch $@

oldest: .envs/oldest/installed
	$(OLDEST) -m pytest tests --ignore tests/exhaustive --ignore tests/benchmarks \
		--ignore tests/conformance/adapters/test_framework_faults.py -k "not test_gpt2_has_the_streams_of_its_names" $(ARGS)
	$(OLDEST) -m pytest conformance

gpu: setup
	$(PYTHON) -m tools.gpu

.PHONY: report scoreboard

# Status 1 is a failed check, which is what a page is there to show.
results = $(PYTHON) -m conformance run --no-summary --json $(1).json $(2) || test $$? = 1

report: setup
	rm -rf reports/local/conformance-*.json
	$(call results,reports/local/conformance-peers,--backend numpy --backend torch)
	$(PYTHON) -m conformance run --json reports/local/conformance-impl.json; status=$$?; \
	$(PYTHON) -m conformance report reports/local --html reports/local/report.html && exit $$status

REQUIREMENT_tensorflow := tensorflow==2.22.1
REQUIREMENT_paddle := paddlepaddle==3.3.1
REQUIREMENT_mlx := "mlx[cpu]==0.32.4"
REQUIREMENT_onnxruntime := onnxruntime==1.31.1 onnx==1.23.2
REQUIREMENT_torch-stateless := torch==2.15.0

.envs/%/installed:
	python3 -m venv .envs/$*
	.envs/$*/bin/python -m pip install --quiet $(REQUIREMENT_$*) ml_dtypes==0.7.0
	touch $@

OWN_ENVIRONMENT := torch-stateless tensorflow paddle mlx onnxruntime
SCOREBOARD := $(addprefix scoreboard-,impl-cpu numpy torch torch-inductor jax $(OWN_ENVIRONMENT))
.PHONY: $(SCOREBOARD) scoreboard-page

scoreboard: $(SCOREBOARD)
	$(MAKE) scoreboard-page

$(addprefix scoreboard-,$(OWN_ENVIRONMENT)): scoreboard-%: .envs/%/installed
$(SCOREBOARD): scoreboard-%: setup
	$(call results,reports/conformance-$*,--backend $* --call-timeout 300 \
		$(if $(REQUIREMENT_$*),--backend-python .envs/$*/bin/python))

scoreboard-page: setup
	$(PYTHON) -m conformance report reports --html reports/scoreboard.html --markdown reports/summary.md \
		--plot 'normal.tails[bfloat16,0,1]@jax' reports/plot.svg

.PHONY: bench bench-mkl dashboard

bench: setup
	$(PYTHON) -m benchmarks $(ARGS)

REQUIREMENT_mkl := mkl==2026.2.0

bench-mkl: setup .envs/mkl/installed
	$(PYTHON) -m benchmarks --mkl .envs/mkl $(ARGS)

dashboard: setup
	$(PYTHON) -m benchmarks.dashboard $(ARGS)
