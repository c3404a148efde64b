# These need a GPU, and of Python only its standard library. GPU_PYTHON is the one with the frameworks.
GPU_PYTHON ?= python3
FLOOR := $(BUILD)/tests/gpu/libfloor.so
ON_GPU = BUILD=$(BUILD) PYTHONPATH=tests $(GPU_PYTHON)
BUNDLE_EXTRAS += $(if $(HAVE_CUDA),$(FLOOR))

$(FLOOR): tests/gpu/floor.c
	$(call step,LINK) $(CC) $(SD_CFLAGS) -isystem $(CUDA_HOME)/include \
		-isystem $(CUDA_HOME)/extras/CUPTI/include -fPIC -shared -o $@ $< -ldl

.PHONY: check-gpu faults-gpu in-run-gpu soak-gpu bench-gpu
check-gpu: all $(SAMPLE) ## record the samples on a GPU and check the counts; KEEP=DIR keeps the runs
	$(ON_GPU) tests/gpu/check.py -v $(GPU_TESTS)

faults-gpu: all ## plant faults in real jobs on a GPU, and check that the diff names each
	$(ON_GPU) tests/gpu/faults.py

soak-gpu: all ## run real jobs on a GPU with and without the collector, and compare their results
	$(ON_GPU) tests/gpu/soak.py

bench-gpu: all $(FLOOR) ## measure on a GPU what the collector costs a job
	$(ON_GPU) tests/gpu/bench.py

in-run-gpu: all $(SWITCHING_SAMPLE) ## try arms within one run on a GPU; PARTS="smoke equal" runs only those
	$(ON_GPU) tests/gpu/in_run.py $(PARTS)
