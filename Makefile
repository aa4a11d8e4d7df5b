# Every target forwards to `goodnoise`, in a virtual environment that is made on first use.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

TABLES := $(basename $(notdir $(wildcard conf/table/*.yaml)))
SETTINGS = $(if $(BUDGET),budget=$(BUDGET)) $(if $(SEEDS),seeds=$(SEEDS)) $(if $(JOBS),jobs=$(JOBS)) $(ARGS)

.PHONY: demo compare install all report data test test-compiler test-slurm test-install soak lint same-results bench help $(TABLES)
.NOTPARALLEL:

demo: $(INSTALLED) ## the default: a small Table 5 on 5,000 digits, with no download
	$(BIN)/goodnoise reproduce table5 dataset=mnist5k recipe.steps=300 name=demo $(SETTINGS)

compare: $(INSTALLED) ## which regularizer helps a LeNet on 500 digits? A few minutes, with no download
	$(BIN)/goodnoise compare dataset=mnist5k dataset.train_size=500 recipe.steps=400 name=demo $(SETTINGS)

install: $(INSTALLED) ## only the set-up

$(TABLES): $(INSTALLED)
	$(BIN)/goodnoise reproduce $@ $(SETTINGS)

all: $(INSTALLED) ## every table and figure; weeks on a CPU, unless BUDGET=quick or BUDGET=smoke
	$(BIN)/goodnoise reproduce all $(SETTINGS)

report: $(INSTALLED) ## redraw everything from what has finished
	$(BIN)/goodnoise report $(ARGS)

data: $(INSTALLED) ## download and verify the data sets
	$(BIN)/goodnoise data $(ARGS)

test: $(INSTALLED) ## the tests
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

test-compiler: $(INSTALLED) ## the real compiler on every packaged network; needs g++
	$(BIN)/pytest -n auto --maxprocesses 4 -m compiler $(ARGS)

test-slurm: $(INSTALLED) ## the tests on a one-node Slurm; needs slurmctld, slurmd and munge
	$(BIN)/pytest -m slurm $(ARGS)

test-install: $(INSTALLED) ## install from a wheel and from git, and run a table elsewhere
	$(BIN)/pytest -m install $(ARGS)

soak: $(INSTALLED) ## kill a sweep at 50 random moments
	$(BIN)/python -m tests.soak $(ARGS)

# mypy cannot follow pyproject.toml's `package-dir`, so it gets a folder of links.
lint: $(INSTALLED) ## ruff, mypy, and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@mkdir -p build/typing/goodnoise
	@for part in experiments models regularizers; do ln -sfn ../../../$$part build/typing/goodnoise/$$part; done
	$(BIN)/mypy -p goodnoise -p benchmarks
	PYTHONPATH=build/typing $(BIN)/lint-imports --no-cache

same-results: $(INSTALLED) ## declare that your edits to the source change no result, so that runs keep their keys
	$(BIN)/python -m goodnoise.experiments.config.source

bench: $(INSTALLED) ## time ours beside plain PyTorch, into docs/performance.md
	$(BIN)/pip install -q -e '.[bench]'
	$(BIN)/python -m benchmarks $(ARGS)

help: ## this list
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{printf "  %-13s %s\n", $$1, $$2}'
	@echo "  $(TABLES)" | fold -s -w 100
	@echo "Variables: BUDGET=paper|medium|quick|smoke SEEDS=3 JOBS=2 ARGS='key=value ...'"

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -e '.[dev]'
	@touch $@
