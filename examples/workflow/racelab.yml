# For the repository of an operator that has a racelab.yaml and `make build`.
# Copy it to .github/workflows/, and put a commit of racelab in place of @main.
name: racelab

on:
  pull_request:
  push:
    branches: [main] # Pull requests can read the cache that this branch saves.

permissions:
  contents: read

jobs:
  # Builds racelab and gets the servers once. The other jobs find both in the cache.
  prepare:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - uses: racelab/racelab@main
        with:
          command: prepare

  explore:
    needs: prepare
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - run: make build
      - uses: racelab/racelab@main
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          budget: 20m
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: shard-${{ matrix.shard }}
          path: racelab-out
          overwrite: true # A job may be run again.

  report:
    needs: explore
    if: ${{ !cancelled() && needs.explore.result != 'skipped' }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/setup-go@v6 # Needed only if the cache has lost racelab.
        with:
          go-version: stable
          cache: false
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: shards
      - uses: racelab/racelab@main
        with:
          command: report
          path: shards
          out: report
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: racelab-report
          path: report
          overwrite: true
      # For code scanning, give this job `security-events: write`, and add:
      # - if: ${{ !cancelled() }}
      #   uses: github/codeql-action/upload-sarif@v4
      #   with:
      #     sarif_file: report/results.sarif
