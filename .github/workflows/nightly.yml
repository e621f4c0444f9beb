name: Nightly

on:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  RACELAB_SERVERS: source

jobs:
  nightly:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: setup
        uses: ./.github/actions/setup
        with:
          extended: "true"
      - run: make chaos-all RUNTIME=docker OUT=reports/runs/all
      - if: ${{ !cancelled() && steps.setup.outcome == 'success' }}
        run: make soak RUNTIME=process DURATION=5m OUT=reports/runs/soak
      - if: ${{ !cancelled() && steps.setup.outcome == 'success' }}
        run: make merge
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: nightly-report
          path: reports/out
          overwrite: true
          retention-days: 14

  race:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - run: env -u GITHUB_STEP_SUMMARY make test-race RUNTIME=process

  helm:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - run: sudo apt-get update -qq && sudo apt-get install -qq -y python3-kubernetes
      - run: env -u GITHUB_STEP_SUMMARY make test-helm

  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      - run: make fuzz FUZZ_RUNS=3m
      - if: ${{ failure() }}
        uses: actions/upload-artifact@v6
        with:
          name: fuzz-inputs
          path: "**/testdata/fuzz"
          overwrite: true
