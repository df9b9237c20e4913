add_subdirectory(kube)
