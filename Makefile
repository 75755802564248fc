# LIBTORCH=DIR uses your own libtorch, and CUDA=1 links a CUDA one: see docs/building.md.
PREFIX ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
export CUDA LIBTORCH LIBTORCH_URL

TORCH := scripts/with-libtorch
STAMP := -X github.com/tideline/tideline/internal/cli/build.Version=$(VERSION)
DIST := tideline-$(VERSION)-linux-$(shell go env GOARCH)$(if $(filter 1,$(CUDA)),-cuda)
PROCESSORS := test-on-arm test-on-arm64 test-on-amd64 test-on-wasm

.PHONY: $(PROCESSORS)
.PHONY: build trainer controller wrapper pure-go demo screenshot demo-live demo-cassandra test test-integration test-portable test-install lint fuzz bench forecaster datasets install dist clean

# Without cgo in package net, the pure Go packages compile alike inside and outside $(TORCH).
export GOFLAGS := $(shell go env GOFLAGS) -tags=netgo,osusergo

build: trainer controller

# grpcnotrace leaves out html/template, which keeps every method of every type in the program, and in its memory.
controller:
	CGO_ENABLED=0 go build -tags netgo,osusergo,grpcnotrace -ldflags '$(STAMP) -s' -o bin/ ./cmd/tideline-controller

# On a new machine, libtorch and its wrapper keep one core busy for minutes; the other compiles the rest.
# GOGC trades the Go compiler's memory for time.
trainer: export GOGC ?= 400
trainer:
	@CGO_ENABLED=0 go build -o /dev/null ./internal/tools/libtorch
	@$(MAKE) --no-print-directory -j2 wrapper pure-go
	$(TORCH) go build -ldflags '$(STAMP)' -o bin/ ./cmd/tideline
	@CGO_ENABLED=0 go run ./internal/tools/libtorch check bin/tideline

wrapper:
	@$(TORCH) go build github.com/sugarme/gotch/libtch

pure-go:
	@go build $$(go list -deps -f '{{if not .Standard}}{{.ImportPath}} {{.Deps}}{{end}}' ./cmd/tideline | grep -v gotch | cut -d' ' -f1)

demo: trainer
	bin/tideline generate fleet --out out/demo/fleet.parquet
	bin/tideline assess out/demo/fleet.parquet --out out/demo \
		--set objective.unserved_share=0.0005 --set objective.latency_p99_ms=150 --set prices.node_hour=0.04

# Retakes the README's picture.
screenshot: demo
	chromium --headless --disable-background-networking --hide-scrollbars --window-size=1120,864 \
		$(if $(filter 0,$(shell id -u)),--no-sandbox) --screenshot=docs/verdict.png out/demo/index.html

demo-live: build
	scripts/with-servers go run ./internal/tools/demolive

demo-cassandra: build
	scripts/with-servers scripts/with-cassandra go run ./internal/tools/democassandra

test:
	$(TORCH) go test -timeout 30m ./...
	cd runtime && CGO_ENABLED=0 go test ./...

# Needs qemu-user and Node.js. The tests hold every processor to the same bits.
# An emulated test keeps one core busy for minutes, so two run at once.
test-portable: export CGO_ENABLED = 0
test-portable:
	$(MAKE) -j2 --output-sync --no-print-directory $(PROCESSORS)

test-on-arm:
	cd runtime && GOARCH=arm go test -exec qemu-arm ./...

test-on-arm64:
	cd runtime && GOARCH=arm64 go test -exec qemu-aarch64 ./...

test-on-amd64:
	cd runtime && go test -tags purego ./...
	cd runtime && GOAMD64=v3 go test ./...

test-on-wasm:
	cd runtime && GOOS=js GOARCH=wasm go test -exec "env -i PATH='$(PATH)' $$(go env GOROOT)/lib/wasm/go_js_wasm_exec" ./...

test-integration: build
	scripts/with-servers scripts/with-cassandra $(TORCH) go test -tags netgo,osusergo,integration -timeout 30m -p 1 -run Integration ./...

test-install: dist
	scripts/test-install dist/$(DIST).tar.gz

lint:
	$(TORCH) go vet -tags netgo,osusergo,integration ./...
	$(TORCH) golangci-lint run --allow-parallel-runners ./...
	cd runtime && go vet ./... && golangci-lint run --allow-parallel-runners ./...

fuzz:
	$(TORCH) scripts/fuzz

bench: build
	bench/run.sh $(ONLY)

# Makes the weights that are built into the trainer anew.
forecaster: trainer
	bin/tideline pretrain "$${TIDELINE_SHARED:-../shared}/traces/pool.parquet" --device cpu --out train/internal/forecaster

datasets: trainer
	cd datasets && ./generate.sh ../bin/tideline

# The installed program finds its own copy of libtorch, and needs neither the checkout nor the cache.
install: build
	$(TORCH) go run ./internal/tools/libtorch bundle bin/tideline "$(DESTDIR)$(PREFIX)/lib/tideline"
	$(TORCH) go build -ldflags '$(STAMP) -s -r $$ORIGIN/../lib/tideline' -o "$(DESTDIR)$(PREFIX)/bin/" ./cmd/tideline
	CGO_ENABLED=0 go run ./internal/tools/libtorch check "$(DESTDIR)$(PREFIX)/bin/tideline"
	cp bin/tideline-controller "$(DESTDIR)$(PREFIX)/bin/"
	mkdir -p "$(DESTDIR)$(PREFIX)/share/tideline"
	cp -R LICENSE README.md configs datasets docs "$(DESTDIR)$(PREFIX)/share/tideline/"

dist:
	rm -rf dist/$(DIST)
	$(MAKE) install PREFIX=dist/$(DIST) DESTDIR=
	tar -C dist -czf dist/$(DIST).tar.gz $(DIST)
	rm -rf dist/$(DIST)

clean:
	rm -rf bin dist out
