# Needs Python 3.11 or later and a C++20 compiler. All else is installed into .venv.

PYTHON ?= python3
BIN := .venv/bin
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)

CXX_SOURCES := $(shell find cpp -name '*.cpp')
C_FILES := $(shell find adapters cpp tests bench examples -name '*.[ch]' -o -name '*.[ch]pp')
BUILD_INPUTS := CMakeLists.txt $(shell find cmake cpp tests/cpp -type f -not -name '*.pyc')
IN_VENV := PATH="$$PWD/$(BIN):$$PATH"
IN_FOAM := micromamba run --prefix "$$PWD/build/openfoam/env"
# Debian's names. Without them, the tests that need a system MPI are skipped.
SYSTEM_TOOLS := $(and $(shell command -v gfortran),$(shell command -v mpif90.openmpi),$(wildcard /usr/include/nlohmann),$(wildcard /usr/include/*/cblas.h))
OPEN_MPI := OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
SYSTEM_CMAKE := $(BIN)/cmake -S . -DPODLEAP_TORCHSCRIPT=OFF -DPODLEAP_WERROR=ON -DMPI_EXECUTABLE_SUFFIX=.openmpi --log-level=WARNING

.PHONY: install demo test openfoam test-openfoam lint format stubs sanitize fuzz clean

install: build/installed

.venv/ready: pyproject.toml cmake/python_requirements.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/python cmake/python_requirements.py > .venv/build-requirements.txt
	$(BIN)/pip install --quiet --requirement .venv/build-requirements.txt cmake ninja
	touch $@

.venv/%-ready: .venv/ready
	$(BIN)/pip install --quiet --group $*
	touch $@

build/installed: .venv/ready $(BUILD_INPUTS)
	$(IN_VENV) pip install --quiet --no-build-isolation --editable . -Cbuild-dir=build/editable \
	  -Ccmake.define.PODLEAP_TESTS=ON -Ccmake.define.PODLEAP_WERROR=$(if $(CI),ON,OFF)
	touch $@

# Only tests use it, so it is compiled in haste.
build/system/installed: .venv/ready $(BUILD_INPUTS)
	$(SYSTEM_CMAKE) -B build/system -DCMAKE_CXX_FLAGS_RELEASE=-O1
	$(BIN)/cmake --build build/system -- --silent
	$(BIN)/cmake --install build/system --prefix build/system/install > /dev/null
	touch $@

demo: build/installed
	$(BIN)/mpiexec -n 2 $(BIN)/podleap demo --overwrite
	$(BIN)/python examples/particles/particles.py demo/model --snapshots 2000

test: build/installed .venv/test-ready $(if $(SYSTEM_TOOLS),build/system/installed)
	$(BIN)/ctest --test-dir build/editable --output-on-failure --no-tests=error
	$(BIN)/python -m compileall -q python
	OMP_NUM_THREADS=1 $(BIN)/pytest --dist=worksteal --numprocesses=auto --maxprocesses=4

build/openfoam/ready:
	@command -v micromamba > /dev/null || { echo "OpenFOAM comes from conda-forge, so this needs micromamba."; exit 1; }
	micromamba create --yes --quiet --prefix "$$PWD/build/openfoam/env" --channel conda-forge openfoam=2412
	ln -sfn mpich-3.3 build/openfoam/env/lib/sys-mpich  # where its solvers look for MPI
	touch $@

openfoam: build/installed build/openfoam/ready
	$(IN_FOAM) $(BIN)/cmake -S adapters/openfoam -B build/openfoam/adapter --log-level=WARNING \
	  -Dpodleap_DIR="$$($(BIN)/podleap config --cmake-dir)"
	$(IN_FOAM) $(BIN)/cmake --build build/openfoam/adapter --target install -- --silent

test-openfoam: openfoam .venv/test-ready
	$(IN_FOAM) $(BIN)/pytest tests/openfoam/check_adapter.py

# Open MPI does not free all that it allocates, so only the test without it looks for leaks.
sanitize: .venv/ready
	$(SYSTEM_CMAKE) -B build/sanitize -DPODLEAP_TESTS=ON -DPODLEAP_WERROR=OFF -DCMAKE_BUILD_TYPE=None \
	  -DCMAKE_CXX_FLAGS="-O1 -fsanitize=address,undefined -fno-sanitize-recover=all"
	$(BIN)/cmake --build build/sanitize -- --silent
	$(BIN)/ctest --test-dir build/sanitize --output-on-failure --exclude-regex 'wary_host|ranks'
	$(OPEN_MPI) ASAN_OPTIONS=detect_leaks=0 $(BIN)/ctest --test-dir build/sanitize --output-on-failure --tests-regex 'wary_host|ranks'

# READER is manifest, array or settings. It needs clang 16 or later with libFuzzer, as CXX.
READER ?= manifest
fuzz: .venv/ready
	$(SYSTEM_CMAKE) -B build/fuzz -DPODLEAP_TESTS=ON -DPODLEAP_FUZZING=ON -DPODLEAP_WERROR=OFF -DCMAKE_BUILD_TYPE=None \
	  -DCMAKE_CXX_FLAGS="-O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
	$(BIN)/cmake --build build/fuzz --target test_fuzz -- --silent
	READER=$(READER) build/fuzz/tests/cpp/test_fuzz build/fuzz/$(READER) -max_total_time=600 -timeout=20 \
	  -max_len=16384 -artifact_prefix=tests/fuzz/$(READER)-

lint: build/installed .venv/lint-ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(IN_VENV) cmake -S . -B build/lint -G Ninja -C build/editable/CMakeInit.txt -DPODLEAP_UNITY=OFF --log-level=WARNING
	printf '%s\n' $(CXX_SOURCES) | xargs -P $(CMAKE_BUILD_PARALLEL_LEVEL) -n 1 $(BIN)/clang-tidy --quiet -p build/lint

format: .venv/lint-ready
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(C_FILES)

stubs: build/installed .venv/lint-ready
	for module in _core _jet; do $(BIN)/pybind11-stubgen podleap.$$module -o python; done
	$(MAKE) format

clean:
	rm -rf .venv build
