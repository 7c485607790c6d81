# Builds and installs the libraries, the header, the Fortran module and the pkg-config file.

PREFIX ?= /usr/local
CARGO ?= cargo

prefix := $(abspath $(PREFIX))
manifest := $(shell $(CARGO) locate-project --workspace --message-format plain)
target := $(abspath $(or $(CARGO_TARGET_DIR),$(dir $(manifest))target))
version := $(lastword $(subst @, ,$(shell $(CARGO) pkgid)))
built := $(target)/release/libcenju_capi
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

all:
	$(CARGO) rustc --release --target-dir "$(target)" -- \
	    -C link-arg=$(naming) --print "native-static-libs=$(built).libs"

# The C compiler adds libgcc itself, in the form that suits the link.
install: all
	install -d "$(lib)/pkgconfig" "$(DESTDIR)$(prefix)/include"
	install -m 644 include/cenju.h include/cenju.f90 "$(DESTDIR)$(prefix)/include"
	install -m 644 "$(built).a" "$(lib)/libcenju.a"
	install -m 755 "$(built).$(suffix)" "$(lib)/$(shared)"
	ln -sf $(shared) "$(lib)/libcenju.$(suffix)"
	{ echo "prefix=$(prefix)"; sed -e "s|@VERSION@|$(version)|" \
	    -e "s|@SYSTEM_LIBS@|$$(sed 's/-lgcc_s //' "$(built).libs")|" cenju.pc.in; } >"$(lib)/pkgconfig/cenju.pc"

header:
	cbindgen --quiet --output include/cenju.h

check:
	$(MAKE) install PREFIX="$(target)/capi" DESTDIR=
	tests/run "$(target)/capi"
