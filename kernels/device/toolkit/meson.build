cuda_backend_sources = []
cuda_backend_dependencies = []
