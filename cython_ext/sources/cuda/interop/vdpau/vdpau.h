/* As much of VDPAU as CUDA's interop headers need, for generating and checking the tables. */
typedef unsigned int VdpDevice, VdpVideoSurface, VdpOutputSurface;
typedef int VdpGetProcAddress(VdpDevice, unsigned int, void **);
