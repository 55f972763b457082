PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: check test lint

check: $(READY)  ## test the bundled checkpoint and write its report
	$(BIN)/nca-props check

test: $(READY)  ## the harness's own tests, and the properties on the bundled checkpoint
	$(BIN)/pytest -n auto

# mypy and import-linter read the package as it is installed, with strategies/ inside it.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/tree && mkdir -p build/tree
	cp -R nca_props build/tree/ && cp -R strategies build/tree/nca_props/
	cd build/tree && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p nca_props
	cd build/tree && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
