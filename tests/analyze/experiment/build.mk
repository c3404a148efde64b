.PHONY: check-slurm
check-slurm: ## test sweeps and digests against a Slurm that the test starts on loopback
	@$(NEED) build optional test slurm
	@$(MAKE) $(JOBS) test-programs
	$(PYTEST) tests/analyze/experiment/check_slurm.py
