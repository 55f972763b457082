ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
READY := .venv/ready
INSTALL := "$(BIN)/python" -m pip install --constraint constraints.txt

.PHONY: check test lint

check: $(READY)  ## test the bundled checkpoint and write its report
	"$(BIN)/nca-props" check

test: $(READY)  ## the harness's own tests, and the claims of the bundled checkpoint
	"$(BIN)/pytest" -n auto --nca-profile=quick

# mypy and import-linter read the package as it is installed, with strategies/ inside it. This needs a POSIX shell.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/tree && mkdir -p build/tree
	cp -R nca_props build/tree/ && cp -R strategies build/tree/nca_props/
	cd build/tree && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p nca_props
	cd build/tree && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache

# TORCH names one of PyTorch's own builds, such as cpu.
$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
ifdef TORCH
	$(INSTALL) --no-deps --index-url https://download.pytorch.org/whl/$(TORCH) torch
else
	$(info On Linux, torch comes with several GB of CUDA. For the small CPU build: make TORCH=cpu)
endif
	$(INSTALL) --editable ".[dev]"
	$(PYTHON) -c "open('$@', 'w').close()"
