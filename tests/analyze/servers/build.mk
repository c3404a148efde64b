# Sweeps against real servers. These download much or run for minutes, so CI leaves them out.
REAL_TESTS := tests/analyze/servers
REAL := $(abspath $(BUILD))/real
ISOLATED_PYTEST = REAL=$(REAL) BUILD=$(BUILD) $(REAL_TESTS)/isolated $(PYTHON) -m pytest $(PYTEST_FLAGS)

# The server is unpacked rather than installed, which would enable it as a service.
$(REAL)/ssh/ready:
	mkdir -p $(@D) && cd $(@D) && apt-get download -qq openssh-server libwrap0 && \
		for package in *.deb; do dpkg -x "$$package" . || exit; done && touch ready

$(REAL)/ray/ready:
	$(PYTHON) -m venv $(@D) && $(@D)/bin/pip install -q 'ray[default]==2.61.0' && touch $@

$(REAL)/llama/ready:
	micromamba create -q -y -p $(@D) --override-channels -c conda-forge 'llama.cpp=9222=cpu*' && touch $@

$(REAL)/load/ready:
	$(PYTHON) -m venv $(@D) && $(@D)/bin/pip install -q sglang==0.4.10 transformers==4.57.6 \
		gguf==0.19.0 pybase64 pydantic && touch $@

$(REAL)/model/model.gguf: | $(REAL)/load/ready
	HF_HUB_DISABLE_TELEMETRY=1 $(REAL)/load/bin/python $(REAL_TESTS)/make_model.py $(@D)

.PHONY: check-ssh check-ray check-serving
check-ssh: ## test sweeps through OpenSSH's server, in a network namespace
	@$(NEED) build optional test
	@$(MAKE) $(JOBS) all $(REAL)/ssh/ready
	$(ISOLATED_PYTEST) $(REAL_TESTS)/check_ssh.py

check-ray: ## test the sample launcher against Ray from PyPI, likewise
	@$(NEED) build optional test
	@$(MAKE) $(JOBS) all $(REAL)/ray/ready
	$(ISOLATED_PYTEST) $(REAL_TESTS)/check_ray.py

check-serving: ## test samples/serving.plan with llama.cpp's server, likewise; needs micromamba
	@$(NEED) build optional test
	@$(MAKE) $(JOBS) all $(REAL)/llama/ready $(REAL)/model/model.gguf
	$(ISOLATED_PYTEST) $(REAL_TESTS)/check_serving.py
