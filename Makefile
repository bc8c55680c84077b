PYTHON ?= python3
VENV ?= .venv
# Many tests wait for audio in real time, so three workers suit even two cores.
PYTEST_ARGS ?= --numprocesses 3 --dist loadfile
BIN := $(abspath $(VENV)/bin)

DATA ?= data
RUN ?= runs/weights

.PHONY: demo test lint weights clean

demo: $(VENV)/.installed
	"$(BIN)/earmark" demo

test: $(VENV)/.installed-test
	"$(BIN)/pytest" -ra $(PYTEST_ARGS)

lint: $(VENV)/.installed-test
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	cd src && "$(BIN)/mypy" --config-file ../pyproject.toml -p earmark
	"$(BIN)/lint-imports"
	shellcheck install.sh .ci/run

# Without the two settings, PyTorch spends much of its time in page faults.
weights: $(VENV)/.installed-train
	MALLOC_MMAP_THRESHOLD_=1000000000 MALLOC_TRIM_THRESHOLD_=4000000000 \
		"$(BIN)/python" -m earmark.training.weights "$(DATA)" "$(RUN)" $(WEIGHTS_ARGS)

clean:
	rm -rf .venv .venv-* build dist src/*.egg-info

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "earmark needs Python 3.11 or later: make PYTHON=python3.11")'
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.maxsize > 2**32 else "earmark needs a 64-bit system: install 64-bit Raspberry Pi OS")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { echo "earmark needs venv: sudo apt install python3-venv" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(VENV)/bin/pip
	"$(BIN)/pip" install --disable-pip-version-check --editable .
	touch $@

$(VENV)/.installed-test: pyproject.toml | $(VENV)/bin/pip
	"$(BIN)/pip" install --disable-pip-version-check --editable '.[test]'
	touch $@ $(VENV)/.installed

$(VENV)/.installed-train: pyproject.toml | $(VENV)/bin/pip
	"$(BIN)/pip" install --disable-pip-version-check --editable '.[train]'
	touch $@ $(VENV)/.installed
