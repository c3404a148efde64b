CALIBRATE_BISECT := $(BUILD)/tests/calibrate/bisect/bisect

.PHONY: calibrate-bisect
calibrate: calibrate-bisect
calibrate-bisect: ## simulate bisections, and check the manual's table of them
	@$(NEED) build optional test
	@$(MAKE) $(JOBS) $(CALIBRATE_BISECT)
	@$(CALIBRATE_BISECT) >$(CALIBRATE_BISECT).md; status=$$?; cat $(CALIBRATE_BISECT).md; exit $$status
	@if grep -vxFf man/stepdiff-bisect.1.md $(CALIBRATE_BISECT).md >&2; then \
		echo 'calibrate: man/stepdiff-bisect.1.md lacks the rows above' >&2; exit 1; fi
