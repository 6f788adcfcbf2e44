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

.PHONY: build demo demo-mpi test test-tiers soak lint lint-scripts bench bench-driver bench-kernels bench-irregular bench-apps install uninstall deb wheel loader spirv-producer

build:
	$(AS_BUILDER) $(CARGO) build --locked --workspace --profile $(PROFILE) --target-dir $(TARGET)

loader:
	@packaging/need ocl-icd-opencl-dev gcc libc6-dev

spirv-producer:
	@packaging/need clang-15 llvm-spirv-15 spirv-tools

demo: loader build
	$(CC) -O2 -Wall -o $(BUILT)/demo examples/demo.c -lOpenCL
	$(ON_GANTRY) $(BUILT)/demo

demo-mpi: loader build
	@packaging/need openmpi-bin libopenmpi-dev
	mpicc -O2 -Wall -o $(BUILT)/heat examples/heat.c -lOpenCL -lm
	$(ON_GANTRY) examples/two-ranks $(BUILT)/heat

# Every command selects the whole workspace, so that dependencies are built with one set of features, once.
TEST := GANTRY_TEST_DRIVER=$(TARGET)/debug/$(LIBRARY) $(CARGO) test --locked --workspace --no-fail-fast
test: loader spirv-producer
	$(CARGO) build --locked --workspace
	$(TEST) --tests

test-tiers: test
	GANTRY_TIER=cranelift $(TEST) --test driver
	GANTRY_TIER=wide $(TEST) --test driver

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
BENCH_PARTS := bench-kernels $(if $(PEERS)$(BENCH),,bench-irregular bench-apps)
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

bench-apps: bench-driver
	OCL_ICD_VENDORS=$(BUILT)/vendors bench/applications $(addprefix bench/apps/,$(APPS))

install: build
	install -D -s -m 644 $(BUILT)/$(LIBRARY) "$(DESTDIR)$(PREFIX)/lib/$(LIBRARY)"
	install -D -s -m 755 $(BUILT)/gantry "$(DESTDIR)$(PREFIX)/bin/gantry"
	echo "$(abspath $(PREFIX))/lib/$(LIBRARY)" | install -D -m 644 /dev/stdin "$(DESTDIR)$(VENDORS)/gantry.icd"

uninstall:
	rm -f "$(DESTDIR)$(VENDORS)/gantry.icd" "$(DESTDIR)$(PREFIX)/lib/$(LIBRARY)" "$(DESTDIR)$(PREFIX)/bin/gantry"

deb: build
	rm -rf $(TARGET)/deb
	$(MAKE) install DESTDIR=$(TARGET)/deb PREFIX=/usr VENDORS=/etc/OpenCL/vendors
	packaging/deb $(TARGET)/deb $(VERSION) $(TARGET)

wheel: build
	rm -rf $(TARGET)/wheel
	$(MAKE) install DESTDIR=$(TARGET)/wheel PREFIX=/usr
	packaging/wheel.py $(TARGET)/wheel/usr $(VERSION) $(TARGET)
