# Format and static checks, of the whole tree or of FILES. A C file that has passed clang-tidy is
# checked again only when it, or a header that it includes, has changed.

FILES ?= $(shell find .ci .make analyze collect formats man samples tests -type f \
	-not -path 'tests/data/*' -not -path 'samples/runs/*' 2>/dev/null)
LINT_FILES = $(eval LINT_FILES := $(sort $(FILES)))$(LINT_FILES)
C_FILES = $(filter %.c %.h %.cu,$(LINT_FILES))
PYTHON_FILES = $(filter %.py,$(LINT_FILES))
TYPED_FILES = $(filter-out tests/%,$(PYTHON_FILES))
SHELL_FILES = $(shell grep -lE '^.!.*/(env )?(ba)?sh$$|^. shellcheck shell=' $(LINT_FILES) /dev/null)
LINT_FLAGS += -isystem $(CUDA_HOME)/include

# The analyzer finds nearly all that it ever will in a tenth of its usual budget of paths.
TIDY_FLAGS = $(SD_CPPFLAGS) $(LINT_FLAGS) -std=c11 $(WARNINGS)
TIDY_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=20000

LINT_VENV := $(BUILD)/lint/venv
WITH_LINTERS = PATH="$$PATH:$(abspath $(LINT_VENV))/bin"

.PHONY: lint format lint-format lint-layers lint-names lint-python lint-shell lint-manual python-linters
lint: ## check format and find faults; FILES="a.c b.py" checks only those
	@$(NEED) build test manual lint
	@$(MAKE) $(JOBS) -k -O lint-python lint-format lint-layers lint-names lint-shell lint-manual \
		$(patsubst %,$(BUILD)/lint/%.ok,$(filter %.c,$(LINT_FILES)))

format: python-linters ## rewrite C and Python in the project's format; takes FILES too
	$(if $(C_FILES),@clang-format -i $(C_FILES))
	$(if $(PYTHON_FILES),@$(WITH_LINTERS) ruff format -q $(PYTHON_FILES))

lint-format:
	$(if $(C_FILES),@clang-format --dry-run --Werror $(C_FILES))

lint-layers: $(PROGRAM)
	@$(PYTHON) .make/check_layers.py $(BUILD)/obj

# All headers must compile together, so that no name can mean two things.
lint-names: | $(PROTO_HEADERS)
	@find analyze collect formats -name '*.h' | sort | sed 's/.*/#include "&"/' | \
		$(CC) $(TIDY_FLAGS) -Werror -fsyntax-only -xc -

$(BUILD)/lint/%.c.ok: %.c .clang-tidy | $(PROTO_HEADERS)
	@mkdir -p $(@D) && found=$$(clang-tidy --quiet $< -- $(TIDY_FLAGS) $(TIDY_BUDGET) \
		-Wp,-dependency-file,$(abspath $(@:.ok=.d)),-MP,-MT,$@ 2>&1) || \
		{ echo "$$found" | grep -v 'generated\.$$'; exit 1; }
	@sed -i "s,$(CURDIR)/,," $(@:.ok=.d) && touch $@

lint-python: python-linters
	$(if $(PYTHON_FILES),@$(WITH_LINTERS) ruff check -q $(PYTHON_FILES))
	$(if $(PYTHON_FILES),@$(WITH_LINTERS) ruff format -q --diff $(PYTHON_FILES))
	$(if $(TYPED_FILES),@$(WITH_LINTERS) mypy --cache-dir $(BUILD)/lint/mypy $(TYPED_FILES))

python-linters:
	@$(WITH_LINTERS); command -v ruff >/dev/null && command -v mypy >/dev/null || { \
		echo "Installing ruff and mypy into $(LINT_VENV)" && $(PYTHON) -m venv $(LINT_VENV) && \
		$(LINT_VENV)/bin/pip install -q --no-compile -r .make/lint-requirements.txt; }

lint-shell:
	$(if $(SHELL_FILES),@shellcheck $(SHELL_FILES))

-include $(shell find $(BUILD)/lint -name '*.c.d' 2>/dev/null)
