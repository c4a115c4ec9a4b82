add_subdirectory(workloads)
