# For the repository of an operator that has a racelab.yaml and `make build`.
name: racelab

on:
  pull_request:
  push:
    branches: [main] # Pull requests can read the cache that this branch saves.

permissions:
  contents: read

env:
  RACELAB: github.com/racelab/racelab/cmd/racelab@latest
  RACELAB_RUNTIME: process

jobs:
  prepare:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    outputs:
      key: ${{ steps.key.outputs.key }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - run: go install "$RACELAB"
      - id: key
        run: |
          key=$(racelab prepare -f racelab.yaml --runtime process --key)
          echo "key=$key" >> "$GITHUB_OUTPUT"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/racelab
          key: ${{ steps.key.outputs.key }}
      - run: racelab prepare -f racelab.yaml --runtime process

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
      - uses: actions/cache/restore@v4
        with:
          path: ~/.cache/racelab
          key: ${{ needs.prepare.outputs.key }}
      - run: go install "$RACELAB" && make build
      - run: racelab explore --shard "${{ matrix.shard }}/4" --budget 20m
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: shard-${{ matrix.shard }}
          path: racelab-out

  report:
    needs: explore
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - run: go install "$RACELAB"
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: shards
      - run: racelab report shards/* --out report
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: racelab-report
          path: report
