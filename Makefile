# Every cargo command here selects the whole workspace, so that all share one set of features and one build.

TARGET_DIR := $(abspath $(or $(CARGO_TARGET_DIR),target))
export ROOST_BIN := $(TARGET_DIR)/debug/roost
FIGURES := $(TARGET_DIR)/figures.csv
export PATH := $(PATH):$(HOME)/.cargo/bin:$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/roost/cargo-deny/bin

.PHONY: demo test build lint check-dependencies test-rust test-browser snapshots bench bench-scale chaos simulate check-upgrade package package-agent check-packages tools-to-build tools-to-test tools-to-bench
.NOTPARALLEL:

## Run three servers and 60 agents behind one URL. Flags go in ARGS: make demo ARGS="--port 8000"
demo: build
	@exec "$(ROOST_BIN)" demo $(ARGS)

## Everything that must pass.
test: lint test-rust test-browser

build: tools-to-build
	cargo build --workspace --locked

lint: tools-to-test check-dependencies
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo clippy --package roost-app --features browser --target wasm32-unknown-unknown --locked -- -D warnings
	cd end2end && npm run --silent check

## The licences and sources of all crates, against deny.toml. Advisories need the internet: cargo deny check advisories
check-dependencies:
	@scripts/install-tools deny
	cargo deny --locked check licenses sources

# Most tests wait for real processes, so more of them run at once than a small machine has cores.
test-rust: tools-to-test
	cargo test --workspace --locked -- --test-threads 3

# Building the tests builds the binary, with the features that the tests share.
test-browser: tools-to-test
	cargo test --workspace --locked --no-run
	cd end2end && npm test

## Rewrites what is recorded from the code: the OpenAPI snapshot and the manual's reference pages.
snapshots: tools-to-build
	INSTA_UPDATE=always cargo test --workspace --locked --bins --test cloud -- it_describes_itself reference::

## The figures and the plot of docs/performance.md, from a release build. It takes hours.
bench: tools-to-bench
	cargo build --workspace --release --locked
	cargo bench --workspace --locked --bench '*' --no-run
	rm -f "$(FIGURES)"
	BENCH_FIGURES="$(FIGURES)" scripts/with-more-ports cargo bench --workspace --locked --bench '*' --no-fail-fast
	cargo bench --workspace --locked --bench scale -- plot --figures "$(FIGURES)"
	cargo build --workspace --release --locked --example crowd
	cd end2end && ROOST_BIN="$(TARGET_DIR)/release/roost" npm run --silent bench

## Some scenarios of the largest benchmark, which add to its figures: make bench-scale ARGS="fleet --agents 30000 --runs 1"
bench-scale: tools-to-bench
	cargo bench --workspace --locked --bench scale --no-run
	BENCH_FIGURES="$(FIGURES)" scripts/with-more-ports cargo bench --workspace --locked --bench scale -- $(ARGS)

## Faults at random on real processes, and then the ledger: make chaos ARGS="--seconds 600 --seed 2"
chaos: AGENTS ?= 300
chaos: tools-to-test
	cargo bench --workspace --locked --bench scale -- chaos --agents $(AGENTS) $(ARGS)

## The real decisions under simulated faults, for many seeds on all cores: make simulate SEEDS=1000 [FROM=500]
simulate: SEEDS ?= 100000
simulate: FROM ?= 0
simulate: tools-to-build
	SIMULATOR_FROM=$(FROM) SIMULATOR_SEEDS=$(SEEDS) cargo test --package roost-state --release --locked --test simulator -- --nocapture every_promise

## Runs a cloud of the released commit, and upgrades it to this one on both databases.
check-upgrade: tools-to-test
	ROOST_RELEASED="$$(scripts/build-release "$(TARGET_DIR)")" && export ROOST_RELEASED && \
	cargo test --workspace --locked --test cloud -- --ignored --nocapture upgrades::rolling::

## A Debian package and a tarball of each program, in target/packages.
package: tools-to-build
	cargo build --workspace --release --locked
	rm -rf "$(TARGET_DIR)/packages"
	@scripts/package "$(TARGET_DIR)/release/roost" "$(TARGET_DIR)/packages"
	@scripts/package "$(TARGET_DIR)/release/roost-agent" "$(TARGET_DIR)/packages"

## The same for roost-agent alone, as the smallest build: static, with musl. It needs no wasm toolchain.
package-agent: MUSL := $(shell uname -m)-unknown-linux-musl
package-agent:
	@scripts/install-tools agent
	cargo build --package roost-agent --profile agent --target $(MUSL) --locked
	@scripts/package "$(TARGET_DIR)/$(MUSL)/agent/roost-agent" "$(TARGET_DIR)/packages"

## Runs the demo and a failover from the packages and the tarballs, and from cargo install.
check-packages: package
	scripts/check-packages "$(TARGET_DIR)/packages"

tools-to-build:
	@scripts/install-tools build

tools-to-test:
	@scripts/install-tools test

tools-to-bench:
	@scripts/install-tools bench
