# Each target installs what it needs. docs/development.md describes them.
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CONFIGURE = cmake -S . -B build -G Ninja $(CMAKE_FLAGS)

.PHONY: build test bench demo lint install package clean
.NOTPARALLEL:

build:
	@hack/setup build
	$(CONFIGURE) $(if $(wildcard build/build.ninja),,-DSLICEPACK_TESTS=OFF)
	cmake --build build --parallel $(JOBS) --target programs

test:
	@hack/setup build test cluster
	$(CONFIGURE) -DSLICEPACK_TESTS=ON
	cmake --build build --parallel $(JOBS)
	ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error $(CTEST_FLAGS)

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

clean:
	rm -rf build
