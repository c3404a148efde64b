# The CUDA samples need nvcc and nccl.h. NCCL_HOME names an NCCL outside the toolkit.
NVCC ?= $(wildcard $(CUDA_HOME)/bin/nvcc)
SAMPLE := $(BUILD)/samples/allgather
SWITCHING_SAMPLE := $(BUILD)/samples/switching
SAMPLE_ARCHS ?= -arch=sm_90
CAN_BUILD_SAMPLE := $(and $(NVCC),$(wildcard $(addsuffix /include/nccl.h,$(NCCL_HOME) $(CUDA_HOME) /usr)))
# A cross-built bundle carries the sources instead, and builds them where it runs.
BUNDLE_EXTRAS += $(if $(filter %/aarch64,$(BUILD)),,$(if $(CAN_BUILD_SAMPLE),$(SAMPLE) $(SWITCHING_SAMPLE)))

$(SAMPLE) $(SWITCHING_SAMPLE): $(BUILD)/%: %.cu
	$(call step,NVCC) $(or $(NVCC),nvcc) -O2 $(SAMPLE_ARCHS) -o $@ $< -L$(CUDA_HOME)/lib64 \
		$(if $(NCCL_HOME),-I$(NCCL_HOME)/include -L$(NCCL_HOME)/lib) -lnccl -ldl \
		-Xlinker --allow-shlib-undefined
