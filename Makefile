# A thin front for the CMake presets. BUILD.md is the manual.
PRESET ?= release
JOBS ?= $(shell nproc)

BUILD := $(if $(filter sanitize,$(PRESET)),build/sanitize,build)
export GRAPHFUSE := $(CURDIR)/$(BUILD)/graphfuse
SUITES := paddle2 stock

.PHONY: graphfuse demo test test-cpp $(SUITES:%=test-%) gpu on-card configure clean
.NOTPARALLEL:

graphfuse: configure
	cmake --build --preset $(PRESET) --parallel $(JOBS) --target graphfuse

configure:
	.ci/install-packages
	cmake --preset $(PRESET)

demo: graphfuse
	$(GRAPHFUSE) optimize examples/encoder/model.pdmodel -o build/demo/ --target graphfuse
	$(GRAPHFUSE) verify examples/encoder/model.pdmodel build/demo/model.pdmodel
	$(GRAPHFUSE) bench examples/encoder/model.pdmodel --input-shape ids=4,64 --no-optimize
	$(GRAPHFUSE) bench build/demo/model.pdmodel --input-shape ids=4,64 --no-optimize

test: test-cpp $(SUITES:%=test-%)

test-cpp: configure
	cmake --build --preset $(PRESET) --parallel $(JOBS)
	ctest --preset $(PRESET)

$(SUITES:%=test-%): test-%: graphfuse build/venv/%/installed
	build/venv/$*/bin/python -m pytest tests/$*

# Without a card, the tests say that they were skipped and the rest is left out.
gpu: graphfuse
	cmake --build --preset $(PRESET) --parallel $(JOBS) --target cuda_tests cuda_bench
	$(BUILD)/tests/cuda/cuda_tests --gtest_brief=1
	if nvidia-smi -L >/dev/null 2>&1; then $(MAKE) on-card; fi

on-card: build/venv/cuda/installed
	build/venv/cuda/bin/python -m pytest tests/cuda
	set -e; for name in fc memory_bound attention models; do build/venv/cuda/bin/python bench/cuda/$$name.py; done

build/venv/%/installed: tests/%/requirements.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

clean:
	rm -rf build
