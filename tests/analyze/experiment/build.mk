.PHONY: check-slurm
check-slurm: ## test sweeps and digests against a Slurm that the test starts on loopback
	@$(NEED) build optional test slurm
	@$(MAKE) $(JOBS) test-programs
	$(PYTEST) tests/analyze/experiment/check_slurm.py

.PHONY: bench-sweep
bench-sweep: all ## time what a sweep of 1,000 runs adds to each
	BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) tests/analyze/experiment/bench_sweep.py
