name: racelab
description: Finds the races in an operator, and shows each at its line in the pull request.
inputs:
  command:
    description: explore, replay, report, or prepare, which only fills the cache of servers.
    default: explore
  config:
    description: The path of racelab.yaml.
    default: racelab.yaml
  path:
    description: For replay, a plan or a folder of plans. For report, the folder that holds the shards' folders.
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
    # The command is built from the action's own commit, with the job's Go.
    - id: install
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        CONFIG: ${{ inputs.config }}
        RUNTIME: ${{ inputs.runtime }}
      run: |
        CGO_ENABLED=0 GOWORK=off GOTOOLCHAIN=auto go -C "$GITHUB_ACTION_PATH" build -buildvcs=false -trimpath -o "$RUNNER_TEMP/racelab-bin/racelab" ./cmd/racelab
        echo "$RUNNER_TEMP/racelab-bin" >> "$GITHUB_PATH"
        if [ "$COMMAND" != report ]; then
          key=$("$RUNNER_TEMP/racelab-bin/racelab" prepare --key --file "$CONFIG" --runtime "$RUNTIME")
          echo "key=$key" >> "$GITHUB_OUTPUT"
        fi
    - id: restore
      if: inputs.command != 'report'
      uses: actions/cache/restore@v5
      with:
        path: ~/.cache/racelab
        key: ${{ steps.install.outputs.key }}
    - if: inputs.command != 'report' && steps.restore.outputs.cache-hit != 'true'
      shell: bash
      env:
        CONFIG: ${{ inputs.config }}
        RUNTIME: ${{ inputs.runtime }}
      run: racelab prepare --file "$CONFIG" --runtime "$RUNTIME"
    # Saved now, since a job that has a finding fails, and would then save nothing.
    - if: inputs.command != 'report' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ~/.cache/racelab
        key: ${{ steps.install.outputs.key }}
    - if: inputs.command != 'prepare'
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
      run: |
        flags=("--out=$OUT" "--strict=$STRICT")
        case "$COMMAND" in
          explore) racelab explore "${flags[@]}" "--file=$CONFIG" "--runtime=$RUNTIME" ${SHARD:+"--shard=$SHARD"} ${BUDGET:+"--budget=$BUDGET"} ;;
          replay) racelab replay "${flags[@]}" "--runtime=$RUNTIME" -- "${INPUT:?replay needs the input path}" ;;
          report) racelab report "${flags[@]}" -- "${INPUT:?report needs the input path}"/*/ ;;
          *) echo "the input command must be explore, replay, report or prepare" >&2; exit 2 ;;
        esac
