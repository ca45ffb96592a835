cudet_sources += files('cuda.c', 'dot_plan.c', 'estimate.c', 'gemm_choice.c', 'gemm_pack.c', 'gemm_plan.c',
  'grouped_plan.c', 'patch.c', 'planar_plan.c', 'windows_plan.c')
cudet_cuda_sources += files('dot.cu', 'gemm_float.cu', 'gemm_half.cu', 'grouped.cu', 'planar.cu')
