QEMU := qemu-aarch64 -L /usr/aarch64-linux-gnu

.PHONY: check-install check-aarch64
check-install: ## install from the archive, the package, the bundle and a clone, and use each
	@$(NEED) build optional test manual bundle deb
	@$(MAKE) dist deb
	@$(MAKE) bundle
	$(PYTEST) tests/install/check_releases.py

# The scanner's test is there for its NEON code. It would start thousands of threads, which qemu does slowly.
check-aarch64: ## cross-build the aarch64 bundle, and compare its answers with ours under qemu
	@$(NEED) build optional test qemu
	@$(MAKE) $(JOBS) all
	@$(MAKE) bundle ARCH=aarch64
	$(PYTEST) tests/install/check_aarch64.py
	@$(MAKE) $(JOBS) $(CROSS_BUILD) $(addprefix $(BUILD)/aarch64/tests/,collect/job formats/traces/test_scanner)
	STEPDIFF_THREADS=1 $(QEMU) -E LD_LIBRARY_PATH=$(subst $() ,:,$(SYSROOT_LIBRARIES)) $(BUILD)/aarch64/tests/formats/traces/test_scanner
	COLLECTOR_BUILD=$(BUILD)/aarch64 EMULATOR='$(QEMU)' $(PYTEST) -n auto --maxprocesses 8 \
		tests/collect/test_collector.py tests/collect/test_window.py
