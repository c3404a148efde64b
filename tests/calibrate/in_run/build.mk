CALIBRATE_IN_RUN := $(BUILD)/tests/calibrate/in_run/in_run

test-programs: $(CALIBRATE_IN_RUN)
$(CALIBRATE_IN_RUN): $(BUILD)/obj/tests/calibrate/in_run/in_run.o $(ARCHIVE)
	$(call step,LINK) $(CC) $(SD_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

.PHONY: calibrate-in-run
calibrate: calibrate-in-run
calibrate-in-run: ## simulate arms that take turns within runs, and check the manual's table
	@$(NEED) build optional
	@$(MAKE) $(JOBS) $(CALIBRATE_IN_RUN)
	@$(CALIBRATE_IN_RUN) 10000 >$(CALIBRATE_IN_RUN).md; status=$$?; cat $(CALIBRATE_IN_RUN).md; exit $$status
	@if grep -vxFf man/stepdiff-method.7.md $(CALIBRATE_IN_RUN).md >&2; then \
		echo 'calibrate: man/stepdiff-method.7.md lacks the rows above' >&2; exit 1; fi
