# Every target prepares what it needs; see docs/install.md.
PYTHON ?= python3
EXTRAS ?= remote,arrayrecord,cluster
PREPARE = $(PYTHON) packaging/prepare.py
BIN = .venv/bin

# A file's name reaches the shell as it was typed.
override FILE := $(value FILE)
export FILE

.PHONY: run test lint bench fuzz app dist install-desktop constraints clean

run:
	@$(PREPARE) --extras "$(EXTRAS)"
	@sh packaging/run.sh $(BIN)

test:
	@$(PREPARE) --extras dev
	$(BIN)/python -m pytest $(ARGS)

lint:
	@$(PREPARE) --extras dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench:
	@$(PREPARE) --extras dev,bench $(if $(RECORDSCOPE_TF_PYTHON),,--peer)
	RECORDSCOPE_TF_PYTHON="$(or $(RECORDSCOPE_TF_PYTHON),$(CURDIR)/.venv-tf/bin/python)" \
		$(BIN)/python -m tests.benchmarks $(ARGS)

fuzz:
	@$(PREPARE) --extras dev,fuzz
	$(BIN)/python -m tests.fuzz $(ARGS)

app:
	@$(PREPARE) --extras dev,app --xvfb
	$(BIN)/pyinstaller --noconfirm --log-level WARN --workpath build/app packaging/recordscope.spec
	xvfb-run -a $(BIN)/python packaging/smoke.py --app dist/recordscope

dist:
	@$(PREPARE) --extras dev
	rm -f dist/recordscope-*.whl dist/recordscope-*.tar.gz
	$(BIN)/python -m build
	$(BIN)/python packaging/smoke.py dist/recordscope-*.whl dist/recordscope-*.tar.gz

install-desktop:
	@$(PREPARE) --extras "$(EXTRAS)"
	sh packaging/desktop/install.sh "$(CURDIR)/$(BIN)/recordscope"

constraints:
	$(PYTHON) packaging/pin.py

clean:
	rm -rf .venv .venv-tf build dist *.egg-info
	find viewer \( -name '*.so' -o -name '*_kernel.c' \) -delete
