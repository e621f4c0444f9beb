name: racelab
description: Finds the races in an operator or a service, and shows each at its line in the pull request.
inputs:
  command:
    description: explore, replay, report, or prepare, which only fills the cache of servers.
    default: explore
  config:
    description: The path of racelab.yaml. A replay only gets its servers, and runs the config that each plan names.
    default: racelab.yaml
  path:
    description: For replay, a plan or a folder of plans. For report, the folder that holds the shards' folders, or one shard's files.
    default: ""
  shard:
    description: For explore, the share of the plans to run, such as 2/4.
    default: ""
  budget:
    description: For explore, when to stop, such as 20m.
    default: ""
  strict:
    description: Whether a warning fails too.
    default: "false"
  runtime:
    description: Where the servers run, which is process or docker.
    default: process
  out:
    description: The folder for the reports.
    default: racelab-out
runs:
  using: composite
  steps:
    # The command is built from the action's own files, so their hash names it in the cache.
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        if command -v sha256sum > /dev/null; then sum=(sha256sum); else sum=(shasum -a 256); fi
        hash=$(find . -name .git -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0 "${sum[@]}" | "${sum[@]}")
        echo "key=racelab-command-$RUNNER_OS-$RUNNER_ARCH-${hash:0:32}" >> "$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/racelab-bin" >> "$GITHUB_PATH"
    - id: command
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/racelab-bin
        key: ${{ steps.source.outputs.key }}
    - id: build
      if: steps.command.outputs.cache-hit != 'true'
      shell: bash
      env:
        # setup-go sets "local", and the job's Go may be older than racelab and its servers need.
        GOTOOLCHAIN: auto
      run: |
        unset GOFLAGS GOOS GOARCH
        CGO_ENABLED=0 GOWORK=off go -C "$GITHUB_ACTION_PATH" build -buildvcs=false -trimpath -o "$RUNNER_TEMP/racelab-bin/racelab" ./cmd/racelab
    # Each cache is saved at once, since a job that has a finding fails, and would then save nothing.
    - if: steps.command.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/racelab-bin
        key: ${{ steps.source.outputs.key }}

    - id: servers
      if: inputs.command != 'report'
      shell: bash
      env:
        CONFIG: ${{ inputs.config }}
        RUNTIME: ${{ inputs.runtime }}
      run: |
        key=$(racelab prepare --key --file "$CONFIG" --runtime "$RUNTIME")
        caches=${XDG_CACHE_HOME:-$HOME/.cache}
        if [ "$RUNNER_OS" = macOS ]; then caches=$HOME/Library/Caches; fi
        echo "key=$key" >> "$GITHUB_OUTPUT"
        echo "folder=${RACELAB_CACHE:-$caches/racelab}" >> "$GITHUB_OUTPUT"
    - id: restore
      if: inputs.command != 'report'
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.servers.outputs.folder }}
        key: ${{ steps.servers.outputs.key }}
    - id: prepare
      if: inputs.command != 'report' && steps.restore.outputs.cache-hit != 'true'
      shell: bash
      env:
        CONFIG: ${{ inputs.config }}
        RUNTIME: ${{ inputs.runtime }}
        GOTOOLCHAIN: auto
      run: racelab prepare --file "$CONFIG" --runtime "$RUNTIME"
    - if: inputs.command != 'report' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.servers.outputs.folder }}
        key: ${{ steps.servers.outputs.key }}

    - if: inputs.command == 'explore' || inputs.command == 'replay'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/allow-user-namespaces.sh"
    - id: run
      if: inputs.command != 'prepare'
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        CONFIG: ${{ inputs.config }}
        INPUT: ${{ inputs.path }}
        SHARD: ${{ inputs.shard }}
        BUDGET: ${{ inputs.budget }}
        STRICT: ${{ inputs.strict }}
        RUNTIME: ${{ inputs.runtime }}
        OUT: ${{ inputs.out }}
        GOTOOLCHAIN: auto
      run: |
        flags=("--out=$OUT" "--strict=$STRICT")
        case "$COMMAND" in
          explore) racelab explore "${flags[@]}" "--file=$CONFIG" "--runtime=$RUNTIME" ${SHARD:+"--shard=$SHARD"} ${BUDGET:+"--budget=$BUDGET"} ;;
          replay) racelab replay "${flags[@]}" "--runtime=$RUNTIME" -- "${INPUT:?replay needs the input path}" ;;
          report)
            shards=("${INPUT:?report needs the input path}"/*/)
            # download-artifact unpacks a single artifact without its folder.
            if [ -f "$INPUT/results.json" ]; then shards=("$INPUT"); fi
            racelab report "${flags[@]}" -- "${shards[@]}" ;;
          *) echo "the input command must be explore, replay, report or prepare" >&2; exit 2 ;;
        esac
