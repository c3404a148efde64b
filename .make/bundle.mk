# The Makefile of a bundle. bin/stepdiff is ready to run; these targets try it on this machine's
# GPU, for which they build the samples with the CUDA toolkit that is here.

BUILD := .
PROGRAM := bin/stepdiff
COLLECTOR := $(wildcard lib/libstepdiff-collect.so)

.PHONY: help all
help:
	@echo '  make check-gpu   record the samples on this GPU and check what was recorded'
	@echo '  make faults-gpu  plant faults in real jobs, and check that the diff names each'
	@echo '  make in-run-gpu  switch between arms inside real jobs, and check the verdicts'
	@echo '  make soak-gpu    run real jobs with and without the collector, and compare them'
	@echo '  make bench-gpu   measure what the collector costs a job'

all:

include .make/common.mk
include samples/build.mk
include tests/gpu/build.mk
