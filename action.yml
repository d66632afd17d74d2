name: cumigrate
description: Finds FindCUDA, and mistakes in first-class CUDA, in CMake projects.
branding:
  icon: check-circle
  color: green

inputs:
  paths:
    description: The folders or files to check, one on each line.
    default: .
  args:
    description: More options, one on each line, with `=` before a value.
    default: ""
  format:
    description: The output format. `github` annotates the changed lines.
    default: github
  output-file:
    description: A file to write the output to, in place of the log.
    default: ""

runs:
  using: composite
  steps:
    - id: release
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" download'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
    - if: steps.release.outputs.found != 'true'
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/cumigrate/${{ steps.release.outputs.key }}
        key: cumigrate-${{ runner.os }}-${{ runner.arch }}-${{ steps.release.outputs.key }}
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" install'
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" run'
      # As variables, the inputs stay text whatever they hold.
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_FORMAT: ${{ inputs.format }}
        INPUT_OUTPUT_FILE: ${{ inputs.output-file }}
