# Each target installs what it needs. docs/development.md describes them.
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CONFIGURE = cmake -S . -B build -G Ninja $(CMAKE_FLAGS)

.PHONY: build test faults sanitize fuzz bench demo lint install package image clean
.NOTPARALLEL:

build:
	@hack/setup build
	$(CONFIGURE) $(if $(wildcard build/build.ninja),,-DSLICEPACK_TESTS=OFF)
	cmake --build build --parallel $(JOBS) --target programs

test:
	@hack/setup build test cluster node
	$(CONFIGURE) -DSLICEPACK_TESTS=ON
	cmake --build build --parallel $(JOBS)
	ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error $(CTEST_FLAGS)

faults:
	@hack/setup build test cluster
	$(CONFIGURE) -DSLICEPACK_TESTS=ON
	cmake --build build --parallel $(JOBS) --target e2e_tests
	FAULT_SEED=$(or $(SEED),1) FAULT_PASSES=$(or $(PASSES),5) build/tests/e2e_tests --gtest_filter='FaultRun.*'

sanitize:
	@hack/setup build test cluster node
	for sanitizer in $(or $(ONLY),address thread); do \
	  JOBS=$(JOBS) hack/sanitize $$sanitizer $(CTEST_FLAGS) || exit; done

fuzz:
	@hack/setup build test fuzz
	JOBS=$(JOBS) hack/fuzz $(ONLY)

bench:
	@hack/setup build test cluster bench
	$(CONFIGURE) -DSLICEPACK_TESTS=ON
	cmake --build build --parallel $(JOBS) --target benchmarks
	TRACES="$(TRACES)" build/tests/bench --gtest_filter='$(or $(ONLY),*)'

demo: build
	@hack/setup cluster
	@hack/demo $(if $(filter-out 0,$(KEEP)),--keep)

lint:
	@hack/setup build test lint
	JOBS=$(JOBS) hack/lint

install: build
	cmake --install build --prefix "$(PREFIX)"

package: build
	@hack/setup package
	cd build && cpack

image:
	ENGINE="$(ENGINE)" IMAGE="$(IMAGE)" PACKAGE="$(PACKAGE)" hack/image $(IMAGE_FLAGS)

clean:
	rm -rf build
