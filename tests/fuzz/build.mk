FUZZ_TARGETS ?= chrome xplane nsys recording digest tfevents wandb documents logs scores rounds \
	choices rotation settings
FUZZ_SECONDS ?= 600
FUZZ := $(BUILD)/fuzz

$(BUILD)/tests/fuzz/fuzz: $(BUILD)/obj/tests/fuzz/fuzz.o $(ARCHIVE)
	$(call step,LINK) $(CC) $(SD_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBRARIES)

.PHONY: fuzz fuzzer
fuzz: ## fuzz each parser for FUZZ_SECONDS (600) under ASan and UBSan; FUZZ_TARGETS picks some
	@$(MAKE) fuzzer
	@$(MAKE) $(JOBS) -k $(addprefix fuzz-,$(FUZZ_TARGETS))

fuzzer:
	@$(NEED) build optional test fuzz
	@$(MAKE) $(JOBS) test-programs
	@$(MAKE) $(JOBS) BUILD=$(FUZZ) CC=clang SANITIZE=address,undefined,fuzzer-no-link \
		CFLAGS='-O1 -g' $(FUZZ)/tests/fuzz/fuzz
	@BUILD=$(BUILD) PYTHONPATH=tests:tests/collect $(PYTHON) tests/fuzz/seeds.py $(FUZZ)/corpus

fuzz-%:
	@FUZZ_TARGET=$* STEPDIFF_THREADS=1 $(FUZZ)/tests/fuzz/fuzz $(FUZZ)/corpus/$* -timeout=20 \
		-max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(FUZZ)/$*- 2>$(FUZZ)/$*.log; status=$$?; \
		echo "$*: $$(grep -E '^(Done|SUMMARY|==.*ERROR)|runtime error' $(FUZZ)/$*.log)"; exit $$status
