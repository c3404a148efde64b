# The collector needs only libc: zlib and protobuf-c are linked in, and hidden.

CUDA_INCLUDES := $(addprefix -isystem ,$(wildcard $(CUDA_HOME)/include $(CUDA_HOME)/extras/CUPTI/include))
HAVE_CUDA := $(shell $(CC) $(CPPFLAGS) $(CUDA_INCLUDES) -E -include cupti.h -include nvtx3/nvToolsExt.h \
	- </dev/null >/dev/null 2>&1 && echo 1)
LINT_FLAGS += $(CUDA_INCLUDES)

COLLECTOR_SOURCES := $(wildcard collect/*.c) $(wildcard formats/wire/*.c)
COLLECTOR_OBJECTS := $(COLLECTOR_SOURCES:%.c=$(BUILD)/obj/pic/%.o) \
	$(BUILD)/obj/pic/recording.pb-c.o
COLLECTOR := $(if $(HAVE_CUDA),$(BUILD)/lib/libstepdiff-collect.so)
HOOK := $(patsubst collect/%,$(BUILD)/lib/stepdiff/%,$(wildcard collect/python/*.py))
PIC_FLAGS = $(SD_CPPFLAGS) $(CUDA_INCLUDES) $(SD_CFLAGS) -fPIC -fvisibility=hidden

ifneq ($(HAVE_CUDA),)
all: $(COLLECTOR) $(HOOK)
else
.PHONY: no-collector
all: no-collector
no-collector:
	@echo 'The collector is left out: $(CUDA_HOME) has no cupti.h. Set CUDA_HOME to build it.'
endif

# NCCL unloads its plugin with its last communicator, hence nodelete.
$(BUILD)/lib/libstepdiff-collect.so: $(COLLECTOR_OBJECTS) collect/exports.map | $(HOOK)
	$(call step,LINK) $(CC) $(SD_CFLAGS) $(LDFLAGS) -shared -o $@ $(COLLECTOR_OBJECTS) \
		-Wl,--version-script=collect/exports.map,-z,nodelete,-Bsymbolic,--as-needed \
		-l:libprotobuf-c.a -l:libz.a -ldl

$(BUILD)/obj/pic/%.o: %.c $(BUILD)/configuration | $(PROTO_HEADERS)
	$(call step,CC) $(CC) $(PIC_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/pic/recording.pb-c.o: $(BUILD)/gen/formats/wire/recording.pb-c.c $(BUILD)/configuration
	$(call step,CC) $(CC) $(PIC_FLAGS) -c -o $@ $<

$(BUILD)/lib/stepdiff/python/%.py: collect/python/%.py
	$(call step,COPY) cp $< $@
