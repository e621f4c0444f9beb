version: "2"

run:
  allow-parallel-runners: true
  build-tags: [long]

linters:
  default: standard
  enable:
    - asciicheck
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - ginkgolinter
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - intrange
    - makezero
    - mirror
    - misspell
    - nilnesserr
    - nolintlint
    - predeclared
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      # The layers of the architecture.
      rules:
        history:
          files: ["**/history/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/racelab/racelab/internal/redact]
          deny:
            - {pkg: github.com/racelab/racelab, desc: history imports nothing else of ours}
        invariants:
          files: ["**/invariants/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/racelab/racelab/history, github.com/racelab/racelab/internal/explore/state, github.com/racelab/racelab/internal/explore/check]
          deny:
            - {pkg: github.com/racelab/racelab, desc: invariants read the history alone}
        operators:
          files: ["**/fixtures/operators/**/*.go"]
          list-mode: lax
          allow: [github.com/racelab/racelab/fixtures/operators]
          deny:
            - {pkg: github.com/racelab/racelab, desc: a reference operator knows nothing of the harness}
    ginkgolinter:
      suppress-compare-assertion: true
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist:
        - github.com/onsi/ginkgo/v2
        - github.com/onsi/gomega
        - github.com/racelab/racelab/internal/labtest
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: file-length-limit
          arguments: [{max: 450}]
        - name: indent-error-flow
        - name: range
        - name: receiver-naming
        - name: unreachable-code
        - name: unused-parameter
        - name: var-declaration
        - name: var-naming
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [unparam, bodyclose] # The latter cannot see through Must.

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/racelab/racelab]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
