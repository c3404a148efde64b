# Settings that the source tree and the bundle share.

VERSION := 0.2.0
BUILD ?= build
CFLAGS ?= -O2 -g
CUDA_HOME ?= /usr/local/cuda
# The system's own Python is the one that sees the system's pytest.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
MAKEFLAGS += --no-print-directory --no-builtin-rules $(if $(V),,--silent)

# WERROR=1 makes warnings errors; SANITIZE=address,undefined instruments everything.
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2 \
	-Wno-format-nonliteral -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)
SD_CPPFLAGS = -D_GNU_SOURCE -DSD_VERSION='"$(VERSION)"' -I. -I$(BUILD)/gen $(CPPFLAGS)
SD_CFLAGS = -std=c11 -pthread $(WARNINGS) $(SANITIZER_FLAGS) $(CFLAGS)

# Prints one short line for a build step, or the whole command with V=1.
step = $(if $(V),,@printf '  %-6s %s\n' '$1' '$@';) mkdir -p $(@D);

# Installs the missing packages of some groups of .make/packages. What is installed changes what
# make finds when it starts, so the work that follows belongs in a sub-make.
NEED = CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' PYTHON='$(PYTHON)' .make/need
# For a sub-make: every core, unless the user has given -j.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.DELETE_ON_ERROR:
.SECONDARY:
