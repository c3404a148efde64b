# One library stands in for all of NVIDIA's, under each of their names.
STANDIN := $(BUILD)/tests/collect/standin/libstandin.so
STANDIN_JOBS := $(BUILD)/tests/collect/job $(BUILD)/tests/collect/scripted_job
SITE_TUNERS := $(patsubst %,$(BUILD)/tests/collect/libnccl-tuner-v%.so,2 3 4 5 6)
STANDIN_NAMES := libcuda.so.1 libcupti.so.13 libnvidia-ml.so.1 libnccl.so.2
STANDIN_FLAGS = $(SD_CPPFLAGS) $(CUDA_INCLUDES) $(SD_CFLAGS) $(LDFLAGS)

test-programs: $(if $(HAVE_CUDA),$(STANDIN_JOBS) $(SITE_TUNERS) $(BUILD)/tests/collect/print_choices)

$(STANDIN): $(wildcard tests/collect/standin/*.[ch]) $(BUILD)/configuration
	$(call step,LINK) $(CC) $(STANDIN_FLAGS) -fPIC -shared -Wl,-soname,libstandin.so -o $@ \
		$(filter %.c,$^) -ldl
	for name in $(STANDIN_NAMES); do ln -sf libstandin.so $(@D)/$$name; done

$(STANDIN_JOBS): $(BUILD)/%: %.c $(STANDIN) | $(COLLECTOR)
	$(call step,LINK) $(CC) $(STANDIN_FLAGS) -o $@ $^ -ldl -Wl,-rpath,'$$ORIGIN/standin'

$(SITE_TUNERS): $(BUILD)/tests/collect/libnccl-tuner-v%.so: tests/collect/site_tuner.c $(BUILD)/configuration
	$(call step,LINK) $(CC) $(STANDIN_FLAGS) -DSITE_VERSION=$* -fPIC -shared -o $@ $<

.PHONY: check-tsan
check-tsan: ## run the collector's tests under ThreadSanitizer
	@$(NEED) build optional test
	@$(MAKE) $(JOBS) all
	@$(MAKE) $(JOBS) BUILD=$(BUILD)/tsan SANITIZE=thread CFLAGS='-O1 -g' $(BUILD)/tsan/tests/collect/job
	COLLECTOR_BUILD=$(BUILD)/tsan $(PYTEST) -n auto --maxprocesses 8 tests/collect/test_collector.py tests/collect/test_window.py
