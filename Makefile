PREFIX ?= /usr/local
VENDORS ?= /etc/OpenCL/vendors
CARGO ?= cargo
PROFILE ?= release

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
BUILT := $(TARGET)/$(patsubst dev,debug,$(PROFILE))
LIBRARY := $(shell sed -n 's/.*"library": *"\([^"]*\)".*/\1/p' vendor-icd.json)
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
ON_GANTRY := $(BUILT)/gantry run --

# Under sudo, Rust is usually in the caller's home, and the build folder should stay theirs.
ifeq ($(shell id -u)$(if $(filter-out root,$(SUDO_USER)),+sudo),0+sudo)
AS_BUILDER := sudo -u $(SUDO_USER) -H env PATH="$(shell getent passwd $(SUDO_USER) | cut -d: -f6)/.cargo/bin:$$PATH"
endif

.PHONY: build quick-driver demo demo-mpi test test-tiers test-aarch64 check-aarch64 soak lint lint-scripts install uninstall deb wheel
.PHONY: bench bench-driver bench-kernels bench-irregular bench-scaling bench-apps loader spirv-producer aarch64-tools packagers

build:
	$(AS_BUILDER) $(CARGO) build --locked --workspace --profile $(PROFILE) --target-dir $(TARGET)

loader:
	@packaging/need ocl-icd-opencl-dev gcc libc6-dev

spirv-producer:
	@packaging/need clang-15 llvm-spirv-15 spirv-tools

# Optimising the driver takes most of a build's time, so the demo does without unless PROFILE is given.
DEMO_DRIVER := $(if $(filter file,$(origin PROFILE)),$(TARGET)/quick,$(BUILT))/$(LIBRARY)
quick-driver:
	$(CARGO) build --locked --package gantry-icd --profile quick --target-dir $(TARGET)
	@echo "This driver is not optimised. That of 'make' builds kernels several times sooner."

demo: loader $(if $(filter file,$(origin PROFILE)),quick-driver,build)
	$(CC) -O2 -Wall -o $(TARGET)/demo examples/demo.c -lOpenCL
	OCL_ICD_VENDORS=$(DEMO_DRIVER) OCL_ICD_FILENAMES=$(DEMO_DRIVER) $(TARGET)/demo

demo-mpi: loader build
	@packaging/need openmpi-bin libopenmpi-dev
	mpicc -O2 -Wall -o $(BUILT)/heat examples/heat.c -lOpenCL -lm
	$(ON_GANTRY) examples/two-ranks $(BUILT)/heat

# Every command selects the whole workspace, so that dependencies are built with one set of features, once.
TEST := GANTRY_TEST_DRIVER=$(TARGET)/debug/$(LIBRARY) $(CARGO) test --locked --workspace --no-fail-fast
test: loader spirv-producer
	@packaging/need gdb binutils
	$(CARGO) build --locked --workspace
	$(TEST) --tests

test-tiers: test
	GANTRY_TIER=cranelift $(TEST) --test driver
	GANTRY_TIER=wide $(TEST) --test driver

ARM := aarch64-unknown-linux-gnu
ARM_CARGO := CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc $(CARGO)
ARM_OPTIONS = --locked --workspace --target $(ARM) --profile emulated --target-dir $(TARGET)
ARM_BUILT := $(TARGET)/$(ARM)/emulated
EMULATE := CC=aarch64-linux-gnu-gcc HOST_CC=cc GANTRY_TEST_EMULATED=1 tests/emulate env

aarch64-tools: spirv-producer
	@packaging/need qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross ocl-icd-opencl-dev:arm64 libgomp1:arm64 libgcc-s1:arm64
	@packaging/need-target $(ARM)

# qemu-user ignores limits on memory, takes preloaded libraries itself, cannot fork threads, and hides its guest from gdb.
NOT_EMULATED := refused_its_memory openmp_has_bound a_forked_child debugger::gdb

# TESTS holds more arguments for `cargo test`.
test-aarch64: aarch64-tools
	$(EMULATE) $(ARM_CARGO) build $(ARM_OPTIONS)
	$(EMULATE) GANTRY_TEST_DRIVER=$(ARM_BUILT)/$(LIBRARY) $(ARM_CARGO) test $(ARM_OPTIONS) --no-fail-fast $(or $(TESTS),--tests) \
	    -- $(addprefix --skip ,$(NOT_EMULATED))

# Quick enough for CI: nothing is optimised, and only the driver and the random programs are built.
ARM_QUICK := --locked --target $(ARM) --profile quick --target-dir $(TARGET) --package gantry-icd --package gantry-random
check-aarch64: aarch64-tools
	$(EMULATE) $(ARM_CARGO) build $(ARM_QUICK)
	$(EMULATE) $(TARGET)/$(ARM)/quick/gantry-random --driver $(TARGET)/$(ARM)/quick/$(LIBRARY) \
	    --folder $(TARGET)/soak --seeds 0..4 --jobs $(JOBS) --spirv-percent 0

# DRIVER names a library in place of this tree's, SEED the first seed, and SOAK more options for the tool.
MINUTES ?= 10
JOBS ?= $(shell nproc)
soak: loader spirv-producer $(if $(DRIVER),,build)
	$(CARGO) build --locked --workspace --bin gantry-random
	$(TARGET)/debug/gantry-random --driver "$(or $(DRIVER),$(BUILT)/$(LIBRARY))" --folder $(TARGET)/soak \
	    --minutes $(MINUTES) --jobs $(JOBS) $(if $(SEED),--seeds $(SEED)..) $(SOAK)

lint: lint-scripts
	$(CARGO) fmt --all --check
	$(CARGO) fmt --manifest-path fuzz/Cargo.toml --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	$(CARGO) clippy --manifest-path fuzz/Cargo.toml --target-dir $(TARGET) --no-default-features -- -D warnings

LINTERS := $(TARGET)/linters/bin
scripts_for = $(shell git grep -l -E '^.!/.*$(1)$$')
$(LINTERS)/mypy:
	@packaging/need python3-venv
	python3 -m venv $(TARGET)/linters
	$(LINTERS)/pip install -q 'ruff==0.14.*' 'mypy==1.18.*'

lint-scripts: $(LINTERS)/mypy
	@packaging/need shellcheck
	shellcheck -x $(call scripts_for,bash)
	$(LINTERS)/ruff check --no-cache $(call scripts_for,python3)
	$(LINTERS)/mypy --strict --scripts-are-modules --cache-dir $(TARGET)/mypy $(call scripts_for,python3)

# PEERS holds NAME=FOLDER pairs, and BENCH more options for bench/compare. With either, only that runs.
BENCH_PARTS := bench-kernels $(if $(PEERS)$(BENCH),,bench-irregular bench-apps $(if $(filter 1 2,$(shell nproc)),,bench-scaling))
PEERS ?= intel=$$(bench/peers dir intel) pocl=$$(bench/peers dir pocl)
APPS ?= boxtree darktable hashcat openmm xtrack

# One part at a time, whatever -j says, and each even if another has failed.
bench:
	$(MAKE) -j1 --keep-going $(BENCH_PARTS)

bench-driver: loader build
	mkdir -p $(BUILT)/vendors
	echo $(BUILT)/$(LIBRARY) > $(BUILT)/vendors/gantry.icd

bench-kernels bench-irregular: bench-%: bench-driver
	bench/compare $(PEERS) gantry=$(BUILT)/vendors --kernels bench/$* $(BENCH)

bench-scaling: bench-driver
	bench/compare gantry=$(BUILT)/vendors --scaling

bench-apps: bench-driver
	OCL_ICD_VENDORS=$(BUILT)/vendors bench/applications $(addprefix bench/apps/,$(APPS))

install: build
	install -D -s -m 644 $(BUILT)/$(LIBRARY) "$(DESTDIR)$(PREFIX)/lib/$(LIBRARY)"
	install -D -s -m 755 $(BUILT)/gantry "$(DESTDIR)$(PREFIX)/bin/gantry"
	echo "$(abspath $(PREFIX))/lib/$(LIBRARY)" | install -D -m 644 /dev/stdin "$(DESTDIR)$(VENDORS)/gantry.icd"

uninstall:
	rm -f "$(DESTDIR)$(VENDORS)/gantry.icd" "$(DESTDIR)$(PREFIX)/lib/$(LIBRARY)" "$(DESTDIR)$(PREFIX)/bin/gantry"

# Packages are linked by Zig, which has the symbols of old C libraries. ARCH is x86_64 or aarch64.
ARCH ?= $(shell uname -m)
GLIBC := 2.28
PACKAGERS := $(TARGET)/packagers/bin
PORTABLE := $(TARGET)/$(ARCH)-unknown-linux-gnu/portable
BUILD_PORTABLE := PATH="$(PACKAGERS):$$PATH" cargo-zigbuild zigbuild --locked --package gantry --package gantry-icd \
    --profile portable --target $(ARCH)-unknown-linux-gnu.$(GLIBC) --target-dir $(TARGET)

$(PACKAGERS)/cargo-zigbuild:
	@packaging/need python3-venv binutils
	python3 -m venv $(TARGET)/packagers
	$(PACKAGERS)/pip install -q 'cargo-zigbuild==0.24.*' 'ziglang==0.17.*'

packagers: $(PACKAGERS)/cargo-zigbuild
	@packaging/need-target $(ARCH)-unknown-linux-gnu

deb: packagers
	$(BUILD_PORTABLE) --no-default-features
	packaging/check-symbols $(PORTABLE)/$(LIBRARY)
	packaging/deb $(PORTABLE)/$(LIBRARY) $(PORTABLE)/gantry $(ARCH) $(VERSION) $(TARGET)

wheel: packagers
	$(BUILD_PORTABLE)
	packaging/check-symbols $(PORTABLE)/$(LIBRARY)
	packaging/wheel.py $(PORTABLE)/$(LIBRARY) $(PORTABLE)/gantry $(ARCH) $(VERSION) $(TARGET)
