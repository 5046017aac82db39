# Pinned tools from conda-forge, which micromamba installs here on first use. make test needs none of them.
TOOLS := $(CURDIR)/build/tools
TOOL_PACKAGES := shaderc=2026.3 libvulkan-headers=1.4.341 golangci-lint=2.12.2 ruff=0.16.9 mypy=2.3.0
LAVAPIPE := $(CURDIR)/build/lavapipe
NEW_LAYER := VK_LAYER_PATH=$(LAVAPIPE)/share/vulkan/explicit_layer.d LD_LIBRARY_PATH=$(LAVAPIPE)/lib
ON_LAVAPIPE := $(NEW_LAYER) VK_DRIVER_FILES=$(LAVAPIPE)/share/vulkan/icd.d/lvp_icd.$(shell uname -m).json
REPLAY := go run ./cmd/aten replay --device vulkan
CASES := ../shared/conformance
WITH_TOOLS := PATH="$(TOOLS)/bin:$$PATH"

MODULES = $(shell go list -m -f '{{.Dir}}/...')
PYTHON_SOURCES = $(shell git ls-files '*.py')

.PHONY: test test-matrices conformance weak-devices soak fuzz architectures bench bench-models lint generate check-generated

# With ATEN_VULKAN set, a test that finds no Vulkan device fails, and so does any message of the validation layer.
test:
	scripts/install-vulkan.sh
	ATEN_VULKAN=validate go test work
	ATEN_VULKAN=validate go test -race -short work

# Every recorded case and the parity suite, on the best Vulkan device.
conformance:
	ATEN_VULKAN=validate $(REPLAY) $(CASES)
	ATEN_VULKAN=validate go run ./cmd/aten parity --device vulkan

# Every recorded case with each weakness in turn, and then on both software drivers with GPU-assisted validation. Its
# shaders take so long to compile, and so much memory, that the drivers do not optimize them and get a few files a run.
WEAKNESSES := minimum-limits non-coherent no-float64 no-float16 no-subgroups no-cooperative-matrix
ASSISTED := GALLIVM_PERF=nopt ATEN_VULKAN=validate-shaders,no-cache xargs -n 8 $(REPLAY)
weak-devices: $(LAVAPIPE)
	for weakness in $(WEAKNESSES); do $(ON_LAVAPIPE) ATEN_VULKAN=validate,$$weakness $(REPLAY) $(CASES) || exit; done
	ls $(CASES)/*/* | $(ON_LAVAPIPE) $(ASSISTED)
	ls $(CASES)/*/* | $(NEW_LAYER) $(ASSISTED)

soak:
	ATEN_VULKAN=no-cache go test -race -timeout 1h -run TestManyClients . -soak
	ATEN_VULKAN=no-cache go test -timeout 1h -v -run "TestNothingLeaks|TestPastFour" . -soak
	ATEN_VULKAN=validate ATEN_THOROUGH=1 go test -timeout 2h ./api/... ./backend/vulkan/...

fuzz:
	scripts/fuzz.sh $(FUZZTIME)

# The targets from here to bench-models need a Python that has PyTorch, torchvision and transformers.
export PYTHON ?= python3

architectures:
	$(PYTHON) internal/architectures/export.py build/architectures
	ATEN_ARCHITECTURES=$(CURDIR)/build/architectures go test ./internal/architectures

bench:
	go run ./bench ops

bench-models:
	go run ./bench export build/models
	go run ./bench models build/models/* --goroutines 8 $(if $(ORT_PYTHON),--ort $(ORT_PYTHON))

# Debian's software driver and validation layer know no cooperative matrices, and these do.
$(LAVAPIPE):
	micromamba create --yes --quiet --prefix $(LAVAPIPE) --channel conda-forge \
		mesa-lavapipe=26.2.3 vulkan-validation-layers=1.4.341

test-matrices: $(LAVAPIPE)
	$(ON_LAVAPIPE) ATEN_VULKAN=validate,no-cache go test ./backend/vulkan -run 'MatMul|Conv|Pack|Blockings'

$(TOOLS)/bin/glslc:
	micromamba create --yes --quiet --prefix $(TOOLS) --channel conda-forge $(TOOL_PACKAGES)

# The linter's cache holds absolute paths, so each checkout has its own.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/build/lint-cache
lint: $(TOOLS)/bin/glslc
	go vet work
	$(WITH_TOOLS) golangci-lint run $(MODULES)
	@$(WITH_TOOLS) ruff check --quiet $(PYTHON_SOURCES)
	@$(WITH_TOOLS) ruff format --quiet --check $(PYTHON_SOURCES)
	@$(WITH_TOOLS) mypy --strict --ignore-missing-imports --allow-subclassing-any --allow-untyped-decorators --explicit-package-bases $(PYTHON_SOURCES)

generate: $(TOOLS)/bin/glslc
	$(WITH_TOOLS) go generate ./...

check-generated: generate
	@test -z "$$(git status --porcelain)" || { git status --short; echo "Generated files are stale: run make generate."; exit 1; }

include scripts/release.mk
