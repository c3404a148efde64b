# Installing, and the three things to hand to others: archive, package and bundle.

PREFIX ?= /usr/local
ROOT = $(DESTDIR)$(PREFIX)
RELEASE := stepdiff-$(VERSION)
BASH_COMPLETION := share/bash-completion/completions/stepdiff
# Debian keeps this folder for what is installed by hand, and has another for packages.
ZSH_COMPLETION := share/zsh/site-functions/_stepdiff
# Owners and order are left out, so that the same files give the same archive.
TAR := tar --sort=name --owner=0 --group=0 --numeric-owner --mode=go-w --exclude=__pycache__

.PHONY: install uninstall dist deb bundle
install: ## install under PREFIX (/usr/local); DESTDIR stages it
	@$(NEED) build optional
	@$(MAKE) $(JOBS) all
	@$(MAKE) $(JOBS) man 2>&1 || echo 'The man pages are left out.'
	@echo "Installing into $(ROOT)"
	@install -D -m 755 $(PROGRAM) "$(ROOT)/bin/stepdiff"
	@install -D -m 644 collect/stepdiff.h "$(ROOT)/include/stepdiff.h"
	@install -D -m 644 analyze/cli/completion.bash "$(ROOT)/$(BASH_COMPLETION)"
	@install -D -m 644 analyze/cli/completion.zsh "$(ROOT)/$(ZSH_COMPLETION)"
	$(if $(wildcard README.md),@install -D -m 644 README.md "$(ROOT)/share/doc/stepdiff/README.md")
	@for file in $$(cd $(BUILD) && find lib $(MAN_PAGES:$(BUILD)/%=%) -type f ! -name '*.pyc' \
		2>/dev/null); do install -D -m 644 $(BUILD)/$$file "$(ROOT)/$$file" || exit; done

uninstall: ## remove what install put there
	@echo "Removing stepdiff from $(ROOT)"
	@rm -rf "$(ROOT)/lib/stepdiff" "$(ROOT)/share/doc/stepdiff"
	@for file in bin/stepdiff lib/libstepdiff-collect.so include/stepdiff.h $(BASH_COMPLETION) \
		$(ZSH_COMPLETION) $(MAN_PAGES:$(BUILD)/%=%); do rm -f "$(ROOT)/$$file" || exit; done

LIST_SOURCES = $(if $(wildcard .git),git ls-files -z,\
	find . -path ./$(firstword $(subst /, ,$(BUILD))) -prune -o ! -type d -printf '%P\0')
dist: ## write the source archive, build/stepdiff-VERSION.tar.gz
	@mkdir -p $(BUILD) && $(LIST_SOURCES) >$(BUILD)/sources
	@$(TAR) --transform 's,^,$(RELEASE)/,S' -czf $(BUILD)/$(RELEASE).tar.gz --null -T $(BUILD)/sources
	@echo "Wrote $(BUILD)/$(RELEASE).tar.gz"

deb: ## write a Debian package for this system
	@$(NEED) build optional manual deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) install DESTDIR=$(BUILD)/deb/debian/stepdiff PREFIX=/usr \
		ZSH_COMPLETION=share/zsh/vendor-completions/_stepdiff
	@.make/deb $(BUILD)/deb $(VERSION) $(BUILD)

# Only the command line sets ARCH: several build environments export one with another meaning.
HOST_ARCH := $(shell uname -m)
ARCH := $(HOST_ARCH)
BUNDLES := $(BUILD)/bundle
BUNDLE = $(BUNDLES)/$(RELEASE)-$(ARCH)
BUNDLED_SOURCES = .make/common.mk tests/support.py tests/planted.py $(wildcard samples tests/gpu)

bundle: ## write a movable tree that needs only glibc and zlib; ARCH=aarch64 cross-builds it
ifeq ($(ARCH),$(HOST_ARCH))
	@$(NEED) build optional bundle
	@$(MAKE) $(JOBS) pack-bundle
else ifeq ($(ARCH),aarch64)
	@$(NEED) build bundle aarch64
	@$(MAKE) $(SYSROOT)
	@$(MAKE) $(JOBS) pack-bundle $(CROSS_BUILD) BUNDLES=$(BUNDLES) NOTICES=$(SYSROOT)/usr/share/doc
else
	$(error no bundle for ARCH=$(ARCH): only for $(HOST_ARCH) and aarch64)
endif

CROSS := aarch64-linux-gnu-
SYSROOT := $(BUILD)/aarch64/sysroot
SYSROOT_LIBRARIES := $(SYSROOT)/usr/lib/aarch64-linux-gnu $(SYSROOT)/lib/aarch64-linux-gnu
CROSS_BUILD = BUILD=$(BUILD)/aarch64 CC=$(CROSS)gcc AR=$(CROSS)ar STRIP=$(CROSS)strip \
	CPPFLAGS='-isystem $(SYSROOT)/usr/include' \
	LDFLAGS='$(foreach lib,$(SYSROOT_LIBRARIES),-B$(lib) -Wl,-rpath-link,$(lib))'
$(SYSROOT):
	@.make/sysroot arm64 $@

STRIP ?= strip
NOTICES ?= /usr/share/doc
.PHONY: pack-bundle
pack-bundle: all $(BUNDLE_EXTRAS)
	@rm -rf $(BUNDLE)
	@$(MAKE) install DESTDIR= PREFIX=$(BUNDLE)
	@$(TAR) -c $(BUNDLED_SOURCES) $(if $(BUNDLE_EXTRAS),-C $(BUILD) $(BUNDLE_EXTRAS:$(BUILD)/%=%)) | \
		tar -x -C $(BUNDLE)
	@cp .make/bundle.mk $(BUNDLE)/Makefile
	@CC='$(CC) $(LDFLAGS)' STRIP='$(STRIP)' NOTICES='$(NOTICES)' .make/carry-libraries $(BUNDLE)
	@$(TAR) -C $(BUNDLES) -czf $(BUNDLE).tar.gz $(notdir $(BUNDLE))
	@echo "Wrote $(BUNDLE) and $(BUNDLE).tar.gz$(if $(COLLECTOR),,; they have NO COLLECTOR)"
