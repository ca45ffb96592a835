"""Times other libraries on the benchmarks' cases. Each suite has a module of its own name."""
