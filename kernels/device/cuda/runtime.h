/* All that C needs of the CUDA runtime, which launches the kernels. It works in whichever context is current. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Why one of this thread's calls has failed since it last asked, or NULL. */
const char *cudet_runtime_take_error (void);

/* The compute capability that the kernels which run here were compiled for, or 0 with an error to take. */
int cudet_runtime_architecture (void);

#ifdef __cplusplus
}
#endif
