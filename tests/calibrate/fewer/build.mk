CALIBRATE_FEWER := $(BUILD)/tests/calibrate/fewer/fewer

test-programs: $(CALIBRATE_FEWER)
$(CALIBRATE_FEWER): $(addprefix $(BUILD)/obj/tests/calibrate/,fewer/fewer.o fewer/screens.o fewer/histories.o simulate.o) $(ARCHIVE)
	$(call step,LINK) $(CC) $(SD_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

.PHONY: calibrate-fewer
calibrate: calibrate-fewer
calibrate-fewer: ## simulate small designs, screens and histories, and check the manual's tables
	@$(NEED) build optional
	@$(MAKE) $(JOBS) $(CALIBRATE_FEWER)
	@$(CALIBRATE_FEWER) 10000 >$(CALIBRATE_FEWER).md; status=$$?; cat $(CALIBRATE_FEWER).md; exit $$status
	@if grep -vxFf man/stepdiff-method.7.md $(CALIBRATE_FEWER).md >&2; then \
		echo 'calibrate: man/stepdiff-method.7.md lacks the rows above' >&2; exit 1; fi
