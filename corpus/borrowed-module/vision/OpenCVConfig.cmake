# Stands for a package of others, which is not migrated with the project.
find_package(CUDA REQUIRED)
