# Every target prepares what it needs; see docs/install.md.
PYTHON ?= $(or $(shell for one in python3 python3.13 python3.12 python3.11; do \
	$$one -c 'import tomllib' 2>/dev/null && echo $$one && break; done),python3)
EXTRAS ?= desktop
PREPARE = $(PYTHON) packaging/prepare.py
BIN = .venv/bin
SMOKE = $(if $(filter Linux,$(shell uname)),xvfb-run -a -s '-screen 0 1280x720x24') \
	$(BIN)/python -m tests.packaging.smoke

# A file's name reaches the shell as it was typed.
override FILE := $(value FILE)
export FILE

.PHONY: run test test-windows lint bench fuzz pictures packages dist app install-desktop constraints clean

run:
	@$(PREPARE) --extras "$(EXTRAS)"
	@sh packaging/run.sh $(BIN)

test:
	@$(PREPARE) --extras dev
	$(BIN)/python -m pytest -n auto $(ARGS)

test-windows:
	$(PYTHON) packaging/windows/run.py $(ARGS)

lint:
	@$(PREPARE) --extras dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench:
	@$(PREPARE) --extras dev $(if $(RECORDSCOPE_TF_PYTHON),,--peer)
	RECORDSCOPE_TF_PYTHON="$(or $(RECORDSCOPE_TF_PYTHON),$(CURDIR)/.venv-tf/bin/python)" \
		$(BIN)/python -m tests.benchmarks $(ARGS)

fuzz:
	@$(PREPARE) --extras dev,fuzz
	$(BIN)/python -m tests.fuzz $(ARGS)

pictures:
	@$(PREPARE) --extras dev
	RECORDSCOPE_THEME=light RECORDSCOPE_PICTURES="$(CURDIR)/docs/pictures" \
		$(BIN)/python -m pytest tests/manual/test_walkthroughs.py

packages:
	@$(PREPARE) --extras dev --xvfb
	rm -rf *.egg-info dist/recordscope-*
	$(BIN)/python -m build --quiet --no-isolation

dist: packages
	$(SMOKE) dist/recordscope-*.whl dist/recordscope-*.tar.gz

app: packages
	$(PYTHON) packaging/build_app.py dist/recordscope-*.whl
	$(SMOKE) dist/$(if $(filter Darwin,$(shell uname)),Recordscope.app,recordscope)

install-desktop:
	@$(PREPARE) --extras "$(EXTRAS)"
	@sh packaging/desktop/install.sh "$(CURDIR)/$(BIN)/recordscope"

constraints:
	$(PYTHON) packaging/pin.py

clean:
	rm -rf .venv .venv-tf .venv-actionlint build dist *.egg-info
	find viewer \( -name '*.so' -o -name '*_kernel.c' \) -delete
