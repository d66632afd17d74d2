# scripts/release copies these into the repository that pins a wheel. From here they are compiled.
# Built through pip, which honours Cargo.lock; pre-commit's `rust` language does not.
# Serial, since cumigrate is parallel itself and batches would load the same project again.
- id: cumigrate
  name: cumigrate
  description: Finds FindCUDA, and mistakes in first-class CUDA, in CMake projects.
  entry: cumigrate --force-exclude
  language: python
  files: &files |
    (?x)(^|/)(
      CMakeLists\.txt | [^/]*\.cmake(\.in)?
      # What may pass FindCUDA's settings to CMake.
      | CMake(User)?Presets\.json | CMakeSettings\.json | setup\.py | pyproject\.toml
      | Jenkinsfile[^/]* | [^/]*([Dd]ocker|[Cc]ontainer)file[^/]*
      | [^/]*\.(sh|bash|bat|cmd|ps1|ya?ml)
    )$
  require_serial: true
  minimum_pre_commit_version: 2.9.2

- id: cumigrate-fix
  name: cumigrate --fix
  description: Migrates from FindCUDA and applies safe fixes, without building anything.
  entry: cumigrate --force-exclude --fix --verify=none
  language: python
  files: *files
  require_serial: true
  minimum_pre_commit_version: 2.9.2
