# Builds and installs the libraries, the header, the Fortran module and the pkg-config file.

PREFIX ?= /usr/local
CARGO ?= cargo

# Only a published package has this file, and it has no workspace around it.
root := $(if $(wildcard Cargo.toml.orig),.,../..)
prefix := $(abspath $(PREFIX))
target := $(abspath $(or $(CARGO_TARGET_DIR),$(root)/target))
built := $(target)/release/libcenju_capi
# All that `install` takes from the build. Its place depends on no variable that sudo would drop.
stage := $(root)/target/capi-stage
sources := Makefile cenju.pc.in Cargo.toml $(wildcard $(root)/Cargo.*) $(shell find src $(root)/src -name '*.rs')
lib := $(DESTDIR)$(prefix)/lib

# The 0 names the binary interface, which every later release keeps.
ifeq ($(shell uname),Darwin)
suffix := dylib
shared := libcenju.0.dylib
naming := -Wl,-install_name,@rpath/$(shared)
else
suffix := so
shared := libcenju.so.0
naming := -Wl,-soname,$(shared)
endif

.PHONY: all install header check

# The C compiler adds libgcc itself, in the form that suits the link.
define build
$(CARGO) rustc --release --target-dir "$(target)" -- \
    -C link-arg=$(naming) --print "native-static-libs=$(built).libs"
mkdir -p "$(stage)"
cp "$(built).a" "$(built).$(suffix)" "$(stage)"
id=$$($(CARGO) pkgid) && libs=$$(sed 's/-lgcc_s //' "$(built).libs") && \
    sed -e "s|@VERSION@|$${id##*[@#]}|" -e "s|@SYSTEM_LIBS@|$$libs|" cenju.pc.in >"$(stage)/cenju.pc"
endef

.DELETE_ON_ERROR:

all:
	$(build)

# `install` runs cargo only if `make` has not, or a source has changed since. Root seldom has cargo.
$(stage)/cenju.pc: $(sources)
	$(build)

install: $(stage)/cenju.pc
	install -d "$(lib)/pkgconfig" "$(DESTDIR)$(prefix)/include"
	install -m 644 include/cenju.h include/cenju.f90 "$(DESTDIR)$(prefix)/include"
	install -m 644 "$(stage)/libcenju_capi.a" "$(lib)/libcenju.a"
	install -m 755 "$(stage)/libcenju_capi.$(suffix)" "$(lib)/$(shared)"
	ln -sf $(shared) "$(lib)/libcenju.$(suffix)"
	{ echo "prefix=$(prefix)"; cat "$(stage)/cenju.pc"; } >"$(lib)/pkgconfig/cenju.pc"
	chmod 644 "$(lib)/pkgconfig/cenju.pc"

header:
	cbindgen --quiet --output include/cenju.h

# It installs as sudo would, with the system's own path and nothing else.
check: all
	env -i PATH=/usr/bin:/bin "$$(command -v $(MAKE))" install CARGO=false PREFIX="$(target)/capi"
	tests/run "$(target)/capi"
