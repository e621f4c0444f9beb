name: Set up racelab
description: Installs Go, allows user namespaces, and restores the servers' binaries or builds and caches them.
inputs:
  extended:
    description: Whether to include the servers of the extended scenarios.
    default: "false"
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
        cache-dependency-path: "**/go.sum"
    - shell: bash
      run: bash .github/allow-user-namespaces.sh
    - id: key
      shell: bash
      env:
        TARGET: ${{ inputs.extended == 'true' && 'cache-key-all' || 'cache-key' }}
      run: |
        key=$(make -s "$TARGET")
        echo "key=$key" >> "$GITHUB_OUTPUT"
    - id: restore
      uses: actions/cache/restore@v5
      with:
        path: ~/.cache/racelab
        key: ${{ steps.key.outputs.key }}
        # An older cache still holds every server whose pin has not changed.
        restore-keys: racelab-linux-
    - if: steps.restore.outputs.cache-hit != 'true'
      shell: bash
      env:
        TARGET: ${{ inputs.extended == 'true' && 'prepare-all' || 'prepare' }}
      run: make "$TARGET" RUNTIME=process
    - if: steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ~/.cache/racelab
        key: ${{ steps.key.outputs.key }}
