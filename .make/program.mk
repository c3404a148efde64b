# The offline tools: every C file under formats/ and analyze/ is part of the program.

PROGRAM := $(BUILD)/bin/stepdiff
ARCHIVE := $(BUILD)/obj/libstepdiff.a
MAIN := analyze/cli/main.c
SOURCES := $(filter-out $(MAIN),$(sort $(shell find formats analyze -name '*.c')))
PROTOS := $(sort $(shell find formats -name '*.proto'))
PROTO_HEADERS := $(PROTOS:%.proto=$(BUILD)/gen/%.pb-c.h)
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o) $(PROTOS:%.proto=$(BUILD)/obj/gen/%.pb-c.o)

HAVE_ISAL ?= $(shell $(CC) $(CPPFLAGS) -E -include isa-l/igzip_lib.h - </dev/null >/dev/null 2>&1 && echo 1)
HAVE_ISAL := $(HAVE_ISAL)
SD_CPPFLAGS += $(if $(HAVE_ISAL),-DSD_HAVE_ISAL)
LIBRARIES = -lgsl -lgslcblas -lcjson -lsqlite3 -lprotobuf-c -lutf8proc -liberty \
	$(if $(HAVE_ISAL),-lisal) -lz -lm

all: $(PROGRAM)

$(PROGRAM): $(MAIN:%.c=$(BUILD)/obj/%.o) $(ARCHIVE)
	$(call step,LINK) $(CC) $(SD_CFLAGS) $(LDFLAGS) $(PROGRAM_LDFLAGS) -o $@ $^ $(LIBRARIES)

$(ARCHIVE): $(OBJECTS)
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $^

# Objects are built again when the compiler or its flags change. That is also the time to say
# which packages are missing, before the compiler says it worse.
CONFIGURATION := $(subst ',,$(CC) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) $(HAVE_ISAL) $(VERSION))
ifneq ($(strip $(file <$(BUILD)/configuration)),$(strip $(CONFIGURATION)))
.PHONY: $(BUILD)/configuration
endif
$(BUILD)/configuration:
	@$(NEED) --check build && mkdir -p $(@D) && echo '$(CONFIGURATION)' >$@

$(BUILD)/obj/%.o: %.c $(BUILD)/configuration | $(PROTO_HEADERS)
	$(call step,CC) $(CC) $(SD_CPPFLAGS) $(SD_CFLAGS) -MMD -MP -c -o $@ $<

# script.c embeds this file, which the compiler does not list as a dependency.
$(BUILD)/obj/analyze/launch/script/script.o: analyze/launch/script/job.sh

$(BUILD)/obj/gen/%.o: $(BUILD)/gen/%.c $(BUILD)/configuration | $(PROTO_HEADERS)
	$(call step,CC) $(CC) $(SD_CPPFLAGS) $(SD_CFLAGS) -c -o $@ $<

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: %.proto | $(BUILD)/configuration
	$(call step,PROTO) protoc-c --c_out=$(BUILD)/gen $<
