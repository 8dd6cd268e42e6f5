ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
EXTRAS ?= dev
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
INSTALL := $(PIP) install --only-binary :all: -c constraints.txt
READY := .venv/ready-$(EXTRAS)
RUNNABLE := .venv/ready

.PHONY: run test lint docs manual bench

# Track the demo scene, or a clip of your own: make run ARGS="-i shot.mp4"
run: $(RUNNABLE)
	$(BIN)/engine run configs/basketball.yaml $(ARGS)

# The tests start hundreds of processes, which are not always allowed to keep their bytecode, and wait for many.
test: $(READY)
	$(BIN)/python -m compileall -q engine nodes tests
	$(BIN)/pytest -q -n 4 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/engine nodes --markdown > docs/nodes.md
	$(BIN)/python -m tools.stubs > nodes/__init__.pyi

# Build the manual into site/. Any warning fails it.
manual:
	@$(MAKE) --silent EXTRAS=docs .venv/ready-docs
	$(BIN)/mkdocs build --strict

# Measure beside the peers: make bench ARGS="--only transport --video shot.mp4"
bench:
	@$(MAKE) --silent EXTRAS=dev,bench .venv/ready-dev,bench
	@[ -d .venv/contrib ] || $(INSTALL) --no-deps --target .venv/contrib opencv-contrib-python-headless==5.1.0.95
	$(BIN)/python -m tools.bench $(ARGS)

# Running installs no extra. OpenCV's build with windows needs libGL,
# which servers lack; there, its headless build takes over.
$(RUNNABLE) $(READY): pyproject.toml constraints.txt
	@echo "Setting up .venv; this takes about a minute."
	$(PYTHON) -m venv .venv
	$(INSTALL) -e ".$(if $(filter $(READY),$@),[$(EXTRAS)])"
	@$(BIN)/python -c "import cv2" 2>/dev/null || { \
		$(PIP) uninstall -y opencv-python opencv-python-headless && \
		$(INSTALL) opencv-python-headless; }
	@$(BIN)/python -m compileall -q engine nodes
	@touch $@
