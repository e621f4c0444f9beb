name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  RACELAB_SERVERS: source

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      - run: make lint

  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      - run: make fuzz

  # The one job that builds the servers. The others find them in the cache.
  binaries:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup

  units:
    needs: binaries
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      # Tests write reports of their own, which do not belong in the job's summary.
      - run: env -u GITHUB_STEP_SUMMARY make test-units

  examples:
    needs: binaries
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - run: sudo apt-get update -qq && sudo apt-get install -qq -y python3-kubernetes
      - run: env -u GITHUB_STEP_SUMMARY make test-examples

  chaos:
    needs: binaries
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        race: [allocator, learner, offload, rolling, scale]
        runtime: [process, docker]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - run: make chaos FOCUS='^${{ matrix.race }}/' RUNTIME=${{ matrix.runtime }} SEED=${{ github.run_number }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: run-${{ matrix.race }}-${{ matrix.runtime }}
          path: reports/out
          overwrite: true
          retention-days: 7

  report:
    needs: chaos
    if: ${{ !cancelled() && needs.chaos.result != 'skipped' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      - uses: actions/download-artifact@v7
        with:
          pattern: run-*
          path: reports/runs
      - run: make merge
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: report
          path: reports/out
          overwrite: true
      # A job that died before it wrote results is missing from the merge.
      - if: needs.chaos.result != 'success'
        run: |
          echo "::error::A job of the matrix failed, so the report may lack its scenarios."
          exit 1
