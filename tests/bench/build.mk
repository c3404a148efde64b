.PHONY: bench-traces bench-logs bench-rack
# BASELINE names another stepdiff, such as the latest release, to be timed beside this one.
BENCH = BASELINE=$(BASELINE) BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON)
GENERATE_RUN := $(BUILD)/tests/bench/generate_run

test-programs: $(GENERATE_RUN)

bench-traces: all $(GENERATE_RUN) ## time the trace readers; TRACE_PAIR=DIR names two real traces
	$(BENCH) tests/bench/traces.py

bench-logs: all ## time the reading of a 1 GB log
	$(BENCH) tests/bench/logs.py

bench-rack: all $(GENERATE_RUN) ## time a rack's recordings and digests
	$(BENCH) tests/bench/rack.py
