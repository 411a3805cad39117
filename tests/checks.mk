# The checks that take long, or need system packages. docs/contributing.md lists them.

.PHONY: test-slow test-clang test-emulated test-address test-threads fuzz

READY := $(VENV)/.built $(VENV)/.extra-test
TOOLS := PATH="$(abspath $(BIN)):$$PATH"
SECONDS ?= 120

ADDRESS := -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
THREADS := -g1 -fsanitize=thread
# Python is not instrumented, so the sanitizer's runtime has to be loaded before it.
preload = LD_PRELOAD="$$($(CXX) -print-file-name=lib$(1).so) $$($(CXX) -print-file-name=libstdc++.so)"
UNDER_ADDRESS = ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 $(call preload,asan)

# Builds a copy of the tree in build/$(1), with the variables $(2).
define copy
	mkdir -p build/$(1)
	git ls-files --cached --others --exclude-standard | tar -cT - | tar -xC build/$(1)
	cd build/$(1) && $(TOOLS) $(2) python setup.py --quiet build_ext --inplace
endef
pytest_in = cd build/$(1) && $(TOOLS) PYTHONPATH="$$PWD" $(2) python -m pytest --capture=sys

# Builds tests/core in build/$(1), with the CMake options $(2).
define core_test
	$(TOOLS) cmake -S tests/core -B build/$(1) -GNinja -DCMAKE_BUILD_TYPE=Release -DGENOML_WERROR=ON $(2)
	$(TOOLS) cmake --build build/$(1) --target core_test
endef

test-slow: $(READY)
	$(BIN)/pytest -m slow $(ARGS)

test-clang: $(READY)
	$(call copy,clang,CXX=clang++ GENOML_WERROR=ON)
	$(call pytest_in,clang) $(ARGS)

test-emulated: $(READY)
	$(call core_test,x86)
	qemu-x86_64 -cpu Nehalem build/x86/core_test
	$(call core_test,arm,-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++)
	qemu-aarch64 -L /usr/aarch64-linux-gnu build/arm/core_test

test-address: $(READY)
	$(call copy,address,CXXFLAGS="$(ADDRESS)")
	$(call pytest_in,address,$(UNDER_ADDRESS)) $(ARGS)

fuzz: $(READY)
	$(call copy,address,CXXFLAGS="$(ADDRESS)")
	$(call pytest_in,address,$(UNDER_ADDRESS) GENOML_FAST_FUZZ_SECONDS=$(SECONDS)) tests/test_fuzz.py $(ARGS)

test-threads: $(READY)
	$(call core_test,core-threads,-DCMAKE_CXX_FLAGS="$(THREADS)")
	setarch -R build/core-threads/core_test
	$(call copy,threads,CXXFLAGS="$(THREADS)")
	$(call pytest_in,threads,OPENBLAS_NUM_THREADS=1 setarch -R env $(call preload,tsan)) \
		tests/test_hardening.py tests/hmm/test_engine.py -k 'threads or ctrl_c' $(ARGS)
