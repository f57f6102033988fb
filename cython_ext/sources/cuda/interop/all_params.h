/* Every parameter structure that CUPTI declares. */
#define CUDA_ENABLE_DEPRECATED
#include <cupti.h>
#include <generated_cudaGL_meta.h>
#include <generated_cudaVDPAU_meta.h>
#include <generated_cuda_gl_interop_meta.h>
#include <generated_cuda_vdpau_interop_meta.h>
