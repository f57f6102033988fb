"""Written by cython_ext/sources/generate_payloads.py from CUDA's layouts. Do not edit."""

# ruff: noqa
# fmt: off
from .._payload import Payload
class dim3(Payload): x: int; y: int; z: int
class CUlaunchConfig(Payload): gridDimX: int; gridDimY: int; gridDimZ: int; blockDimX: int; blockDimY: int; blockDimZ: int; sharedMemBytes: int; hStream: int; attrs: int; numAttrs: int
class cudaLaunchConfig_t(Payload): gridDim: dim3; blockDim: dim3; dynamicSmemBytes: int; stream: int; attrs: int; numAttrs: int
class CUDA_LAUNCH_PARAMS(Payload): function: int; gridDimX: int; gridDimY: int; gridDimZ: int; blockDimX: int; blockDimY: int; blockDimZ: int; sharedMemBytes: int; hStream: int; kernelParams: int
class CUDA_MEMCPY2D(Payload): srcXInBytes: int; srcY: int; srcMemoryType: int; srcHost: int; srcDevice: int; srcArray: int; srcPitch: int; dstXInBytes: int; dstY: int; dstMemoryType: int; dstHost: int; dstDevice: int; dstArray: int; dstPitch: int; WidthInBytes: int; Height: int
class CUDA_MEMCPY3D(Payload): srcXInBytes: int; srcY: int; srcZ: int; srcLOD: int; srcMemoryType: int; srcHost: int; srcDevice: int; srcArray: int; reserved0: int; srcPitch: int; srcHeight: int; dstXInBytes: int; dstY: int; dstZ: int; dstLOD: int; dstMemoryType: int; dstHost: int; dstDevice: int; dstArray: int; reserved1: int; dstPitch: int; dstHeight: int; WidthInBytes: int; Height: int; Depth: int
class CUDA_MEMCPY3D_PEER(Payload): srcXInBytes: int; srcY: int; srcZ: int; srcLOD: int; srcMemoryType: int; srcHost: int; srcDevice: int; srcArray: int; srcContext: int; srcPitch: int; srcHeight: int; dstXInBytes: int; dstY: int; dstZ: int; dstLOD: int; dstMemoryType: int; dstHost: int; dstDevice: int; dstArray: int; dstContext: int; dstPitch: int; dstHeight: int; WidthInBytes: int; Height: int; Depth: int
class cuInit(Payload): Flags: int
class cuDriverGetVersion(Payload): driverVersion: int | None
class cuDeviceGet(Payload): device: int | None; ordinal: int
class cuDeviceGetCount(Payload): count: int | None
class cuDeviceGetName(Payload): name: int; len: int; dev: int
class cuDeviceComputeCapability(Payload): major: int | None; minor: int | None; dev: int
class cuDeviceTotalMem(Payload): bytes: int | None; dev: int
class cuDeviceGetProperties(Payload): prop: int; dev: int
class cuDeviceGetAttribute(Payload): pi: int | None; attrib: int; dev: int
class cuCtxCreate(Payload): pctx: int | None; flags: int; dev: int
class cuCtxDestroy(Payload): ctx: int
class cuCtxAttach(Payload): pctx: int | None; flags: int
class cuCtxDetach(Payload): ctx: int
class cuCtxPushCurrent(Payload): ctx: int
class cuCtxPopCurrent(Payload): pctx: int | None
class cuCtxGetDevice(Payload): device: int | None
class cuCtxSynchronize(Payload): ...
class cuModuleLoad(Payload): module: int | None; fname: str | None
class cuModuleLoadData(Payload): module: int | None; image: int
class cuModuleLoadDataEx(Payload): module: int | None; image: int; numOptions: int; options: int; optionValues: int
class cuModuleLoadFatBinary(Payload): module: int | None; fatCubin: int
class cuModuleUnload(Payload): hmod: int
class cuModuleGetFunction(Payload): hfunc: int | None; hmod: int; name: str | None
class cuModuleGetGlobal(Payload): dptr: int | None; bytes: int | None; hmod: int; name: str | None
class cu64ModuleGetGlobal(Payload): ...
class cuModuleGetTexRef(Payload): pTexRef: int | None; hmod: int; name: str | None
class cuMemGetInfo(Payload): free: int | None; total: int | None
class cu64MemGetInfo(Payload): ...
class cuMemAlloc(Payload): dptr: int | None; bytesize: int
class cu64MemAlloc(Payload): ...
class cuMemAllocPitch(Payload): dptr: int | None; pPitch: int | None; WidthInBytes: int; Height: int; ElementSizeBytes: int
class cu64MemAllocPitch(Payload): ...
class cuMemFree(Payload): dptr: int
class cu64MemFree(Payload): ...
class cuMemGetAddressRange(Payload): pbase: int | None; psize: int | None; dptr: int
class cu64MemGetAddressRange(Payload): ...
class cuMemAllocHost(Payload): pp: int | None; bytesize: int
class cuMemFreeHost(Payload): p: int
class cuMemHostAlloc(Payload): pp: int | None; bytesize: int; Flags: int
class cuMemHostGetDevicePointer(Payload): pdptr: int | None; p: int; Flags: int
class cu64MemHostGetDevicePointer(Payload): ...
class cuMemHostGetFlags(Payload): pFlags: int | None; p: int
class cuMemcpyHtoD(Payload): dstDevice: int; srcHost: int; ByteCount: int
class cu64MemcpyHtoD(Payload): ...
class cuMemcpyDtoH(Payload): dstHost: int; srcDevice: int; ByteCount: int
class cu64MemcpyDtoH(Payload): ...
class cuMemcpyDtoD(Payload): dstDevice: int; srcDevice: int; ByteCount: int
class cu64MemcpyDtoD(Payload): ...
class cuMemcpyDtoA(Payload): dstArray: int; dstOffset: int; srcDevice: int; ByteCount: int
class cu64MemcpyDtoA(Payload): ...
class cuMemcpyAtoD(Payload): dstDevice: int; srcArray: int; srcOffset: int; ByteCount: int
class cu64MemcpyAtoD(Payload): ...
class cuMemcpyHtoA(Payload): dstArray: int; dstOffset: int; srcHost: int; ByteCount: int
class cuMemcpyAtoH(Payload): dstHost: int; srcArray: int; srcOffset: int; ByteCount: int
class cuMemcpyAtoA(Payload): dstArray: int; dstOffset: int; srcArray: int; srcOffset: int; ByteCount: int
class cuMemcpy2D(Payload): pCopy: int
class cuMemcpy2DUnaligned(Payload): pCopy: int
class cuMemcpy3D(Payload): pCopy: int
class cu64Memcpy3D(Payload): ...
class cuMemcpyHtoDAsync(Payload): dstDevice: int; srcHost: int; ByteCount: int; hStream: int
class cu64MemcpyHtoDAsync(Payload): ...
class cuMemcpyDtoHAsync(Payload): dstHost: int; srcDevice: int; ByteCount: int; hStream: int
class cu64MemcpyDtoHAsync(Payload): ...
class cuMemcpyDtoDAsync(Payload): dstDevice: int; srcDevice: int; ByteCount: int; hStream: int
class cu64MemcpyDtoDAsync(Payload): ...
class cuMemcpyHtoAAsync(Payload): dstArray: int; dstOffset: int; srcHost: int; ByteCount: int; hStream: int
class cuMemcpyAtoHAsync(Payload): dstHost: int; srcArray: int; srcOffset: int; ByteCount: int; hStream: int
class cuMemcpy2DAsync(Payload): pCopy: int; hStream: int
class cuMemcpy3DAsync(Payload): pCopy: int; hStream: int
class cu64Memcpy3DAsync(Payload): ...
class cuMemsetD8(Payload): dstDevice: int; uc: int; N: int
class cu64MemsetD8(Payload): ...
class cuMemsetD16(Payload): dstDevice: int; us: int; N: int
class cu64MemsetD16(Payload): ...
class cuMemsetD32(Payload): dstDevice: int; ui: int; N: int
class cu64MemsetD32(Payload): ...
class cuMemsetD2D8(Payload): dstDevice: int; dstPitch: int; uc: int; Width: int; Height: int
class cu64MemsetD2D8(Payload): ...
class cuMemsetD2D16(Payload): dstDevice: int; dstPitch: int; us: int; Width: int; Height: int
class cu64MemsetD2D16(Payload): ...
class cuMemsetD2D32(Payload): dstDevice: int; dstPitch: int; ui: int; Width: int; Height: int
class cu64MemsetD2D32(Payload): ...
class cuFuncSetBlockShape(Payload): hfunc: int; x: int; y: int; z: int
class cuFuncSetSharedSize(Payload): hfunc: int; bytes: int
class cuFuncGetAttribute(Payload): pi: int | None; attrib: int; hfunc: int
class cuFuncSetCacheConfig(Payload): hfunc: int; config: int
class cuArrayCreate(Payload): pHandle: int | None; pAllocateArray: int
class cuArrayGetDescriptor(Payload): pArrayDescriptor: int; hArray: int
class cuArrayDestroy(Payload): hArray: int
class cuArray3DCreate(Payload): pHandle: int | None; pAllocateArray: int
class cuArray3DGetDescriptor(Payload): pArrayDescriptor: int; hArray: int
class cuTexRefCreate(Payload): pTexRef: int | None
class cuTexRefDestroy(Payload): hTexRef: int
class cuTexRefSetArray(Payload): hTexRef: int; hArray: int; Flags: int
class cuTexRefSetAddress(Payload): ByteOffset: int | None; hTexRef: int; dptr: int; bytes: int
class cu64TexRefSetAddress(Payload): ...
class cuTexRefSetAddress2D(Payload): hTexRef: int; desc: int; dptr: int; Pitch: int
class cu64TexRefSetAddress2D(Payload): ...
class cuTexRefSetFormat(Payload): hTexRef: int; fmt: int; NumPackedComponents: int
class cuTexRefSetAddressMode(Payload): hTexRef: int; dim: int; am: int
class cuTexRefSetFilterMode(Payload): hTexRef: int; fm: int
class cuTexRefSetFlags(Payload): hTexRef: int; Flags: int
class cuTexRefGetAddress(Payload): pdptr: int | None; hTexRef: int
class cu64TexRefGetAddress(Payload): ...
class cuTexRefGetArray(Payload): phArray: int | None; hTexRef: int
class cuTexRefGetAddressMode(Payload): pam: int | None; hTexRef: int; dim: int
class cuTexRefGetFilterMode(Payload): pfm: int | None; hTexRef: int
class cuTexRefGetFormat(Payload): pFormat: int | None; pNumChannels: int | None; hTexRef: int
class cuTexRefGetFlags(Payload): pFlags: int | None; hTexRef: int
class cuParamSetSize(Payload): hfunc: int; numbytes: int
class cuParamSeti(Payload): hfunc: int; offset: int; value: int
class cuParamSetf(Payload): hfunc: int; offset: int; value: float
class cuParamSetv(Payload): hfunc: int; offset: int; ptr: int; numbytes: int
class cuParamSetTexRef(Payload): hfunc: int; texunit: int; hTexRef: int
class cuLaunch(Payload): f: int
class cuLaunchGrid(Payload): f: int; grid_width: int; grid_height: int
class cuLaunchGridAsync(Payload): f: int; grid_width: int; grid_height: int; hStream: int
class cuEventCreate(Payload): phEvent: int | None; Flags: int
class cuEventRecord(Payload): hEvent: int; hStream: int
class cuEventQuery(Payload): hEvent: int
class cuEventSynchronize(Payload): hEvent: int
class cuEventDestroy(Payload): hEvent: int
class cuEventElapsedTime(Payload): pMilliseconds: float | None; hStart: int; hEnd: int
class cuStreamCreate(Payload): phStream: int | None; Flags: int
class cuStreamQuery(Payload): hStream: int
class cuStreamSynchronize(Payload): hStream: int
class cuStreamDestroy(Payload): hStream: int
class cuGraphicsUnregisterResource(Payload): resource: int
class cuGraphicsSubResourceGetMappedArray(Payload): pArray: int | None; resource: int; arrayIndex: int; mipLevel: int
class cuGraphicsResourceGetMappedPointer(Payload): pDevPtr: int | None; pSize: int | None; resource: int
class cu64GraphicsResourceGetMappedPointer(Payload): ...
class cuGraphicsResourceSetMapFlags(Payload): resource: int; flags: int
class cuGraphicsMapResources(Payload): count: int; resources: int; hStream: int
class cuGraphicsUnmapResources(Payload): count: int; resources: int; hStream: int
class cuGetExportTable(Payload): ppExportTable: int | None; pExportTableId: int
class cuCtxSetLimit(Payload): limit: int; value: int
class cuCtxGetLimit(Payload): pvalue: int | None; limit: int
class cuD3D10GetDevice(Payload): ...
class cuD3D10CtxCreate(Payload): ...
class cuGraphicsD3D10RegisterResource(Payload): ...
class cuD3D10RegisterResource(Payload): ...
class cuD3D10UnregisterResource(Payload): ...
class cuD3D10MapResources(Payload): ...
class cuD3D10UnmapResources(Payload): ...
class cuD3D10ResourceSetMapFlags(Payload): ...
class cuD3D10ResourceGetMappedArray(Payload): ...
class cuD3D10ResourceGetMappedPointer(Payload): ...
class cuD3D10ResourceGetMappedSize(Payload): ...
class cuD3D10ResourceGetMappedPitch(Payload): ...
class cuD3D10ResourceGetSurfaceDimensions(Payload): ...
class cuD3D11GetDevice(Payload): ...
class cuD3D11CtxCreate(Payload): ...
class cuGraphicsD3D11RegisterResource(Payload): ...
class cuD3D9GetDevice(Payload): ...
class cuD3D9CtxCreate(Payload): ...
class cuGraphicsD3D9RegisterResource(Payload): ...
class cuD3D9GetDirect3DDevice(Payload): ...
class cuD3D9RegisterResource(Payload): ...
class cuD3D9UnregisterResource(Payload): ...
class cuD3D9MapResources(Payload): ...
class cuD3D9UnmapResources(Payload): ...
class cuD3D9ResourceSetMapFlags(Payload): ...
class cuD3D9ResourceGetSurfaceDimensions(Payload): ...
class cuD3D9ResourceGetMappedArray(Payload): ...
class cuD3D9ResourceGetMappedPointer(Payload): ...
class cuD3D9ResourceGetMappedSize(Payload): ...
class cuD3D9ResourceGetMappedPitch(Payload): ...
class cuD3D9Begin(Payload): ...
class cuD3D9End(Payload): ...
class cuD3D9RegisterVertexBuffer(Payload): ...
class cuD3D9MapVertexBuffer(Payload): ...
class cuD3D9UnmapVertexBuffer(Payload): ...
class cuD3D9UnregisterVertexBuffer(Payload): ...
class cuGLCtxCreate(Payload): pCtx: int | None; Flags: int; device: int
class cuGraphicsGLRegisterBuffer(Payload): pCudaResource: int | None; buffer: int; Flags: int
class cuGraphicsGLRegisterImage(Payload): pCudaResource: int | None; image: int; target: int; Flags: int
class cuWGLGetDevice(Payload): ...
class cuGLInit(Payload): ...
class cuGLRegisterBufferObject(Payload): buffer: int
class cuGLMapBufferObject(Payload): dptr: int | None; size: int | None; buffer: int
class cuGLUnmapBufferObject(Payload): buffer: int
class cuGLUnregisterBufferObject(Payload): buffer: int
class cuGLSetBufferObjectMapFlags(Payload): buffer: int; Flags: int
class cuGLMapBufferObjectAsync(Payload): dptr: int | None; size: int | None; buffer: int; hStream: int
class cuGLUnmapBufferObjectAsync(Payload): buffer: int; hStream: int
class cuVDPAUGetDevice(Payload): pDevice: int | None; vdpDevice: int; vdpGetProcAddress: int
class cuVDPAUCtxCreate(Payload): pCtx: int | None; flags: int; device: int; vdpDevice: int; vdpGetProcAddress: int
class cuGraphicsVDPAURegisterVideoSurface(Payload): pCudaResource: int | None; vdpSurface: int; flags: int
class cuGraphicsVDPAURegisterOutputSurface(Payload): pCudaResource: int | None; vdpSurface: int; flags: int
class cuModuleGetSurfRef(Payload): pSurfRef: int | None; hmod: int; name: str | None
class cuSurfRefCreate(Payload): ...
class cuSurfRefDestroy(Payload): ...
class cuSurfRefSetFormat(Payload): ...
class cuSurfRefSetArray(Payload): hSurfRef: int; hArray: int; Flags: int
class cuSurfRefGetFormat(Payload): ...
class cuSurfRefGetArray(Payload): phArray: int | None; hSurfRef: int
class cu64DeviceTotalMem(Payload): ...
class cu64D3D10ResourceGetMappedPointer(Payload): ...
class cu64D3D10ResourceGetMappedSize(Payload): ...
class cu64D3D10ResourceGetMappedPitch(Payload): ...
class cu64D3D10ResourceGetSurfaceDimensions(Payload): ...
class cu64D3D9ResourceGetSurfaceDimensions(Payload): ...
class cu64D3D9ResourceGetMappedPointer(Payload): ...
class cu64D3D9ResourceGetMappedSize(Payload): ...
class cu64D3D9ResourceGetMappedPitch(Payload): ...
class cu64D3D9MapVertexBuffer(Payload): ...
class cu64GLMapBufferObject(Payload): ...
class cu64GLMapBufferObjectAsync(Payload): ...
class cuD3D11GetDevices(Payload): ...
class cuD3D11CtxCreateOnDevice(Payload): ...
class cuD3D10GetDevices(Payload): ...
class cuD3D10CtxCreateOnDevice(Payload): ...
class cuD3D9GetDevices(Payload): ...
class cuD3D9CtxCreateOnDevice(Payload): ...
class cu64MemHostAlloc(Payload): ...
class cuMemsetD8Async(Payload): dstDevice: int; uc: int; N: int; hStream: int
class cu64MemsetD8Async(Payload): ...
class cuMemsetD16Async(Payload): dstDevice: int; us: int; N: int; hStream: int
class cu64MemsetD16Async(Payload): ...
class cuMemsetD32Async(Payload): dstDevice: int; ui: int; N: int; hStream: int
class cu64MemsetD32Async(Payload): ...
class cuMemsetD2D8Async(Payload): dstDevice: int; dstPitch: int; uc: int; Width: int; Height: int; hStream: int
class cu64MemsetD2D8Async(Payload): ...
class cuMemsetD2D16Async(Payload): dstDevice: int; dstPitch: int; us: int; Width: int; Height: int; hStream: int
class cu64MemsetD2D16Async(Payload): ...
class cuMemsetD2D32Async(Payload): dstDevice: int; dstPitch: int; ui: int; Width: int; Height: int; hStream: int
class cu64MemsetD2D32Async(Payload): ...
class cu64ArrayCreate(Payload): ...
class cu64ArrayGetDescriptor(Payload): ...
class cu64Array3DCreate(Payload): ...
class cu64Array3DGetDescriptor(Payload): ...
class cu64Memcpy2D(Payload): ...
class cu64Memcpy2DUnaligned(Payload): ...
class cu64Memcpy2DAsync(Payload): ...
class cuCtxCreate_v2(Payload): pctx: int | None; flags: int; dev: int
class cuD3D10CtxCreate_v2(Payload): ...
class cuD3D11CtxCreate_v2(Payload): ...
class cuD3D9CtxCreate_v2(Payload): ...
class cuGLCtxCreate_v2(Payload): pCtx: int | None; Flags: int; device: int
class cuVDPAUCtxCreate_v2(Payload): pCtx: int | None; flags: int; device: int; vdpDevice: int; vdpGetProcAddress: int
class cuModuleGetGlobal_v2(Payload): dptr: int | None; bytes: int | None; hmod: int; name: str | None
class cuMemGetInfo_v2(Payload): free: int | None; total: int | None
class cuMemAlloc_v2(Payload): dptr: int | None; bytesize: int
class cuMemAllocPitch_v2(Payload): dptr: int | None; pPitch: int | None; WidthInBytes: int; Height: int; ElementSizeBytes: int
class cuMemFree_v2(Payload): dptr: int
class cuMemGetAddressRange_v2(Payload): pbase: int | None; psize: int | None; dptr: int
class cuMemHostGetDevicePointer_v2(Payload): pdptr: int | None; p: int; Flags: int
class cuMemcpy_v2(Payload): ...
class cuMemsetD8_v2(Payload): dstDevice: int; uc: int; N: int
class cuMemsetD16_v2(Payload): dstDevice: int; us: int; N: int
class cuMemsetD32_v2(Payload): dstDevice: int; ui: int; N: int
class cuMemsetD2D8_v2(Payload): dstDevice: int; dstPitch: int; uc: int; Width: int; Height: int
class cuMemsetD2D16_v2(Payload): dstDevice: int; dstPitch: int; us: int; Width: int; Height: int
class cuMemsetD2D32_v2(Payload): dstDevice: int; dstPitch: int; ui: int; Width: int; Height: int
class cuTexRefSetAddress_v2(Payload): ByteOffset: int | None; hTexRef: int; dptr: int; bytes: int
class cuTexRefSetAddress2D_v2(Payload): hTexRef: int; desc: int; dptr: int; Pitch: int
class cuTexRefGetAddress_v2(Payload): pdptr: int | None; hTexRef: int
class cuGraphicsResourceGetMappedPointer_v2(Payload): pDevPtr: int | None; pSize: int | None; resource: int
class cuDeviceTotalMem_v2(Payload): bytes: int | None; dev: int
class cuD3D10ResourceGetMappedPointer_v2(Payload): ...
class cuD3D10ResourceGetMappedSize_v2(Payload): ...
class cuD3D10ResourceGetMappedPitch_v2(Payload): ...
class cuD3D10ResourceGetSurfaceDimensions_v2(Payload): ...
class cuD3D9ResourceGetSurfaceDimensions_v2(Payload): ...
class cuD3D9ResourceGetMappedPointer_v2(Payload): ...
class cuD3D9ResourceGetMappedSize_v2(Payload): ...
class cuD3D9ResourceGetMappedPitch_v2(Payload): ...
class cuD3D9MapVertexBuffer_v2(Payload): ...
class cuGLMapBufferObject_v2(Payload): dptr: int | None; size: int | None; buffer: int
class cuGLMapBufferObjectAsync_v2(Payload): dptr: int | None; size: int | None; buffer: int; hStream: int
class cuMemHostAlloc_v2(Payload): ...
class cuArrayCreate_v2(Payload): pHandle: int | None; pAllocateArray: int
class cuArrayGetDescriptor_v2(Payload): pArrayDescriptor: int; hArray: int
class cuArray3DCreate_v2(Payload): pHandle: int | None; pAllocateArray: int
class cuArray3DGetDescriptor_v2(Payload): pArrayDescriptor: int; hArray: int
class cuMemcpyHtoD_v2(Payload): dstDevice: int; srcHost: int; ByteCount: int
class cuMemcpyHtoDAsync_v2(Payload): dstDevice: int; srcHost: int; ByteCount: int; hStream: int
class cuMemcpyDtoH_v2(Payload): dstHost: int; srcDevice: int; ByteCount: int
class cuMemcpyDtoHAsync_v2(Payload): dstHost: int; srcDevice: int; ByteCount: int; hStream: int
class cuMemcpyDtoD_v2(Payload): dstDevice: int; srcDevice: int; ByteCount: int
class cuMemcpyDtoDAsync_v2(Payload): dstDevice: int; srcDevice: int; ByteCount: int; hStream: int
class cuMemcpyAtoH_v2(Payload): dstHost: int; srcArray: int; srcOffset: int; ByteCount: int
class cuMemcpyAtoHAsync_v2(Payload): dstHost: int; srcArray: int; srcOffset: int; ByteCount: int; hStream: int
class cuMemcpyAtoD_v2(Payload): dstDevice: int; srcArray: int; srcOffset: int; ByteCount: int
class cuMemcpyDtoA_v2(Payload): dstArray: int; dstOffset: int; srcDevice: int; ByteCount: int
class cuMemcpyAtoA_v2(Payload): dstArray: int; dstOffset: int; srcArray: int; srcOffset: int; ByteCount: int
class cuMemcpy2D_v2(Payload): pCopy: CUDA_MEMCPY2D | None
class cuMemcpy2DUnaligned_v2(Payload): pCopy: CUDA_MEMCPY2D | None
class cuMemcpy2DAsync_v2(Payload): pCopy: CUDA_MEMCPY2D | None; hStream: int
class cuMemcpy3D_v2(Payload): pCopy: CUDA_MEMCPY3D | None
class cuMemcpy3DAsync_v2(Payload): pCopy: CUDA_MEMCPY3D | None; hStream: int
class cuMemcpyHtoA_v2(Payload): dstArray: int; dstOffset: int; srcHost: int; ByteCount: int
class cuMemcpyHtoAAsync_v2(Payload): dstArray: int; dstOffset: int; srcHost: int; ByteCount: int; hStream: int
class cuMemAllocHost_v2(Payload): pp: int | None; bytesize: int
class cuStreamWaitEvent(Payload): hStream: int; hEvent: int; Flags: int
class cuCtxGetApiVersion(Payload): ctx: int; version: int | None
class cuD3D10GetDirect3DDevice(Payload): ...
class cuD3D11GetDirect3DDevice(Payload): ...
class cuCtxGetCacheConfig(Payload): pconfig: int | None
class cuCtxSetCacheConfig(Payload): config: int
class cuMemHostRegister(Payload): p: int; bytesize: int; Flags: int
class cuMemHostUnregister(Payload): p: int
class cuCtxSetCurrent(Payload): ctx: int
class cuCtxGetCurrent(Payload): pctx: int | None
class cuMemcpy(Payload): dst: int; src: int; ByteCount: int
class cuMemcpyAsync(Payload): dst: int; src: int; ByteCount: int; hStream: int
class cuLaunchKernel(Payload): f: int; gridDimX: int; gridDimY: int; gridDimZ: int; blockDimX: int; blockDimY: int; blockDimZ: int; sharedMemBytes: int; hStream: int; kernelParams: int; extra: int
class cuProfilerStart(Payload): ...
class cuProfilerStop(Payload): ...
class cuPointerGetAttribute(Payload): data: int; attribute: int; ptr: int
class cuProfilerInitialize(Payload): ...
class cuDeviceCanAccessPeer(Payload): canAccessPeer: int | None; dev: int; peerDev: int
class cuCtxEnablePeerAccess(Payload): peerContext: int; Flags: int
class cuCtxDisablePeerAccess(Payload): peerContext: int
class cuMemPeerRegister(Payload): ...
class cuMemPeerUnregister(Payload): ...
class cuMemPeerGetDevicePointer(Payload): ...
class cuMemcpyPeer(Payload): dstDevice: int; dstContext: int; srcDevice: int; srcContext: int; ByteCount: int
class cuMemcpyPeerAsync(Payload): dstDevice: int; dstContext: int; srcDevice: int; srcContext: int; ByteCount: int; hStream: int
class cuMemcpy3DPeer(Payload): pCopy: CUDA_MEMCPY3D_PEER | None
class cuMemcpy3DPeerAsync(Payload): pCopy: CUDA_MEMCPY3D_PEER | None; hStream: int
class cuCtxDestroy_v2(Payload): ctx: int
class cuCtxPushCurrent_v2(Payload): ctx: int
class cuCtxPopCurrent_v2(Payload): pctx: int | None
class cuEventDestroy_v2(Payload): hEvent: int
class cuStreamDestroy_v2(Payload): hStream: int
class cuTexRefSetAddress2D_v3(Payload): hTexRef: int; desc: int; dptr: int; Pitch: int
class cuIpcGetMemHandle(Payload): pHandle: int; dptr: int
class cuIpcOpenMemHandle(Payload): pdptr: int | None; handle: tuple[int, ...]; Flags: int
class cuIpcCloseMemHandle(Payload): dptr: int
class cuDeviceGetByPCIBusId(Payload): dev: int | None; pciBusId: str | None
class cuDeviceGetPCIBusId(Payload): pciBusId: int; len: int; dev: int
class cuGLGetDevices(Payload): pCudaDeviceCount: int | None; pCudaDevices: int; cudaDeviceCount: int; deviceList: int
class cuIpcGetEventHandle(Payload): pHandle: int; event: int
class cuIpcOpenEventHandle(Payload): phEvent: int | None; handle: tuple[int, ...]
class cuCtxSetSharedMemConfig(Payload): config: int
class cuCtxGetSharedMemConfig(Payload): pConfig: int | None
class cuFuncSetSharedMemConfig(Payload): hfunc: int; config: int
class cuTexObjectCreate(Payload): pTexObject: int | None; pResDesc: int; pTexDesc: int; pResViewDesc: int
class cuTexObjectDestroy(Payload): texObject: int
class cuTexObjectGetResourceDesc(Payload): pResDesc: int; texObject: int
class cuTexObjectGetTextureDesc(Payload): pTexDesc: int; texObject: int
class cuSurfObjectCreate(Payload): pSurfObject: int | None; pResDesc: int
class cuSurfObjectDestroy(Payload): surfObject: int
class cuSurfObjectGetResourceDesc(Payload): pResDesc: int; surfObject: int
class cuStreamAddCallback(Payload): hStream: int; callback: int; userData: int; flags: int
class cuMipmappedArrayCreate(Payload): pHandle: int | None; pMipmappedArrayDesc: int; numMipmapLevels: int
class cuMipmappedArrayGetLevel(Payload): pLevelArray: int | None; hMipmappedArray: int; level: int
class cuMipmappedArrayDestroy(Payload): hMipmappedArray: int
class cuTexRefSetMipmappedArray(Payload): hTexRef: int; hMipmappedArray: int; Flags: int
class cuTexRefSetMipmapFilterMode(Payload): hTexRef: int; fm: int
class cuTexRefSetMipmapLevelBias(Payload): hTexRef: int; bias: float
class cuTexRefSetMipmapLevelClamp(Payload): hTexRef: int; minMipmapLevelClamp: float; maxMipmapLevelClamp: float
class cuTexRefSetMaxAnisotropy(Payload): hTexRef: int; maxAniso: int
class cuTexRefGetMipmappedArray(Payload): phMipmappedArray: int | None; hTexRef: int
class cuTexRefGetMipmapFilterMode(Payload): pfm: int | None; hTexRef: int
class cuTexRefGetMipmapLevelBias(Payload): pbias: int; hTexRef: int
class cuTexRefGetMipmapLevelClamp(Payload): pminMipmapLevelClamp: float | None; pmaxMipmapLevelClamp: float | None; hTexRef: int
class cuTexRefGetMaxAnisotropy(Payload): pmaxAniso: int | None; hTexRef: int
class cuGraphicsResourceGetMappedMipmappedArray(Payload): pMipmappedArray: int | None; resource: int
class cuTexObjectGetResourceViewDesc(Payload): pResViewDesc: int; texObject: int
class cuLinkCreate(Payload): numOptions: int; options: int; optionValues: int; stateOut: int | None
class cuLinkAddData(Payload): state: int; type: int; data: int; size: int; name: str | None; numOptions: int; options: int; optionValues: int
class cuLinkAddFile(Payload): state: int; type: int; path: str | None; numOptions: int; options: int; optionValues: int
class cuLinkComplete(Payload): state: int; cubinOut: int | None; sizeOut: int | None
class cuLinkDestroy(Payload): state: int
class cuStreamCreateWithPriority(Payload): phStream: int | None; flags: int; priority: int
class cuStreamGetPriority(Payload): hStream: int; priority: int | None
class cuStreamGetFlags(Payload): hStream: int; flags: int | None
class cuCtxGetStreamPriorityRange(Payload): leastPriority: int | None; greatestPriority: int | None
class cuMemAllocManaged(Payload): dptr: int | None; bytesize: int; flags: int
class cuGetErrorString(Payload): error: int; pStr: str | None
class cuGetErrorName(Payload): error: int; pStr: str | None
class cuOccupancyMaxActiveBlocksPerMultiprocessor(Payload): numBlocks: int | None; func: int; blockSize: int; dynamicSMemSize: int
class cuCompilePtx(Payload): ...
class cuBinaryFree(Payload): ...
class cuStreamAttachMemAsync(Payload): hStream: int; dptr: int; length: int; flags: int
class cuPointerSetAttribute(Payload): value: int; attribute: int; ptr: int
class cuMemHostRegister_v2(Payload): p: int; bytesize: int; Flags: int
class cuGraphicsResourceSetMapFlags_v2(Payload): resource: int; flags: int
class cuLinkCreate_v2(Payload): numOptions: int; options: int; optionValues: int; stateOut: int | None
class cuLinkAddData_v2(Payload): state: int; type: int; data: int; size: int; name: str | None; numOptions: int; options: int; optionValues: int
class cuLinkAddFile_v2(Payload): state: int; type: int; path: str | None; numOptions: int; options: int; optionValues: int
class cuOccupancyMaxPotentialBlockSize(Payload): minGridSize: int | None; blockSize: int | None; func: int; blockSizeToDynamicSMemSize: int; dynamicSMemSize: int; blockSizeLimit: int
class cuGLGetDevices_v2(Payload): pCudaDeviceCount: int | None; pCudaDevices: int; cudaDeviceCount: int; deviceList: int
class cuDevicePrimaryCtxRetain(Payload): pctx: int | None; dev: int
class cuDevicePrimaryCtxRelease(Payload): dev: int
class cuDevicePrimaryCtxSetFlags(Payload): dev: int; flags: int
class cuDevicePrimaryCtxReset(Payload): dev: int
class cuGraphicsEGLRegisterImage(Payload): ...
class cuCtxGetFlags(Payload): flags: int | None
class cuDevicePrimaryCtxGetState(Payload): dev: int; flags: int | None; active: int | None
class cuEGLStreamConsumerConnect(Payload): ...
class cuEGLStreamConsumerDisconnect(Payload): ...
class cuEGLStreamConsumerAcquireFrame(Payload): ...
class cuEGLStreamConsumerReleaseFrame(Payload): ...
class cuMemcpyHtoD_v2_ptds(Payload): dstDevice: int; srcHost: int; ByteCount: int
class cuMemcpyDtoH_v2_ptds(Payload): dstHost: int; srcDevice: int; ByteCount: int
class cuMemcpyDtoD_v2_ptds(Payload): dstDevice: int; srcDevice: int; ByteCount: int
class cuMemcpyDtoA_v2_ptds(Payload): dstArray: int; dstOffset: int; srcDevice: int; ByteCount: int
class cuMemcpyAtoD_v2_ptds(Payload): dstDevice: int; srcArray: int; srcOffset: int; ByteCount: int
class cuMemcpyHtoA_v2_ptds(Payload): dstArray: int; dstOffset: int; srcHost: int; ByteCount: int
class cuMemcpyAtoH_v2_ptds(Payload): dstHost: int; srcArray: int; srcOffset: int; ByteCount: int
class cuMemcpyAtoA_v2_ptds(Payload): dstArray: int; dstOffset: int; srcArray: int; srcOffset: int; ByteCount: int
class cuMemcpy2D_v2_ptds(Payload): pCopy: CUDA_MEMCPY2D | None
class cuMemcpy2DUnaligned_v2_ptds(Payload): pCopy: CUDA_MEMCPY2D | None
class cuMemcpy3D_v2_ptds(Payload): pCopy: CUDA_MEMCPY3D | None
class cuMemcpy_ptds(Payload): dst: int; src: int; ByteCount: int
class cuMemcpyPeer_ptds(Payload): dstDevice: int; dstContext: int; srcDevice: int; srcContext: int; ByteCount: int
class cuMemcpy3DPeer_ptds(Payload): pCopy: CUDA_MEMCPY3D_PEER | None
class cuMemsetD8_v2_ptds(Payload): dstDevice: int; uc: int; N: int
class cuMemsetD16_v2_ptds(Payload): dstDevice: int; us: int; N: int
class cuMemsetD32_v2_ptds(Payload): dstDevice: int; ui: int; N: int
class cuMemsetD2D8_v2_ptds(Payload): dstDevice: int; dstPitch: int; uc: int; Width: int; Height: int
class cuMemsetD2D16_v2_ptds(Payload): dstDevice: int; dstPitch: int; us: int; Width: int; Height: int
class cuMemsetD2D32_v2_ptds(Payload): dstDevice: int; dstPitch: int; ui: int; Width: int; Height: int
class cuGLMapBufferObject_v2_ptds(Payload): dptr: int | None; size: int | None; buffer: int
class cuMemcpyAsync_ptsz(Payload): dst: int; src: int; ByteCount: int; hStream: int
class cuMemcpyHtoAAsync_v2_ptsz(Payload): dstArray: int; dstOffset: int; srcHost: int; ByteCount: int; hStream: int
class cuMemcpyAtoHAsync_v2_ptsz(Payload): dstHost: int; srcArray: int; srcOffset: int; ByteCount: int; hStream: int
class cuMemcpyHtoDAsync_v2_ptsz(Payload): dstDevice: int; srcHost: int; ByteCount: int; hStream: int
class cuMemcpyDtoHAsync_v2_ptsz(Payload): dstHost: int; srcDevice: int; ByteCount: int; hStream: int
class cuMemcpyDtoDAsync_v2_ptsz(Payload): dstDevice: int; srcDevice: int; ByteCount: int; hStream: int
class cuMemcpy2DAsync_v2_ptsz(Payload): pCopy: CUDA_MEMCPY2D | None; hStream: int
class cuMemcpy3DAsync_v2_ptsz(Payload): pCopy: CUDA_MEMCPY3D | None; hStream: int
class cuMemcpyPeerAsync_ptsz(Payload): dstDevice: int; dstContext: int; srcDevice: int; srcContext: int; ByteCount: int; hStream: int
class cuMemcpy3DPeerAsync_ptsz(Payload): pCopy: CUDA_MEMCPY3D_PEER | None; hStream: int
class cuMemsetD8Async_ptsz(Payload): dstDevice: int; uc: int; N: int; hStream: int
class cuMemsetD16Async_ptsz(Payload): dstDevice: int; us: int; N: int; hStream: int
class cuMemsetD32Async_ptsz(Payload): dstDevice: int; ui: int; N: int; hStream: int
class cuMemsetD2D8Async_ptsz(Payload): dstDevice: int; dstPitch: int; uc: int; Width: int; Height: int; hStream: int
class cuMemsetD2D16Async_ptsz(Payload): dstDevice: int; dstPitch: int; us: int; Width: int; Height: int; hStream: int
class cuMemsetD2D32Async_ptsz(Payload): dstDevice: int; dstPitch: int; ui: int; Width: int; Height: int; hStream: int
class cuStreamGetPriority_ptsz(Payload): hStream: int; priority: int | None
class cuStreamGetFlags_ptsz(Payload): hStream: int; flags: int | None
class cuStreamWaitEvent_ptsz(Payload): hStream: int; hEvent: int; Flags: int
class cuStreamAddCallback_ptsz(Payload): hStream: int; callback: int; userData: int; flags: int
class cuStreamAttachMemAsync_ptsz(Payload): hStream: int; dptr: int; length: int; flags: int
class cuStreamQuery_ptsz(Payload): hStream: int
class cuStreamSynchronize_ptsz(Payload): hStream: int
class cuEventRecord_ptsz(Payload): hEvent: int; hStream: int
class cuLaunchKernel_ptsz(Payload): f: int; gridDimX: int; gridDimY: int; gridDimZ: int; blockDimX: int; blockDimY: int; blockDimZ: int; sharedMemBytes: int; hStream: int; kernelParams: int; extra: int
class cuGraphicsMapResources_ptsz(Payload): count: int; resources: int; hStream: int
class cuGraphicsUnmapResources_ptsz(Payload): count: int; resources: int; hStream: int
class cuGLMapBufferObjectAsync_v2_ptsz(Payload): dptr: int | None; size: int | None; buffer: int; hStream: int
class cuEGLStreamProducerConnect(Payload): ...
class cuEGLStreamProducerDisconnect(Payload): ...
class cuEGLStreamProducerPresentFrame(Payload): ...
class cuGraphicsResourceGetMappedEglFrame(Payload): ...
class cuPointerGetAttributes(Payload): numAttributes: int; attributes: int; data: int | None; ptr: int
class cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(Payload): numBlocks: int | None; func: int; blockSize: int; dynamicSMemSize: int; flags: int
class cuOccupancyMaxPotentialBlockSizeWithFlags(Payload): minGridSize: int | None; blockSize: int | None; func: int; blockSizeToDynamicSMemSize: int; dynamicSMemSize: int; blockSizeLimit: int; flags: int
class cuEGLStreamProducerReturnFrame(Payload): ...
class cuDeviceGetP2PAttribute(Payload): value: int | None; attrib: int; srcDevice: int; dstDevice: int
class cuTexRefSetBorderColor(Payload): hTexRef: int; pBorderColor: float | None
class cuTexRefGetBorderColor(Payload): pBorderColor: float | None; hTexRef: int
class cuMemAdvise(Payload): devPtr: int; count: int; advice: int; device: int
class cuStreamWaitValue32(Payload): stream: int; addr: int; value: int; flags: int
class cuStreamWaitValue32_ptsz(Payload): stream: int; addr: int; value: int; flags: int
class cuStreamWriteValue32(Payload): stream: int; addr: int; value: int; flags: int
class cuStreamWriteValue32_ptsz(Payload): stream: int; addr: int; value: int; flags: int
class cuStreamBatchMemOp(Payload): stream: int; count: int; paramArray: int; flags: int
class cuStreamBatchMemOp_ptsz(Payload): stream: int; count: int; paramArray: int; flags: int
class cuNVNbufferGetPointer(Payload): ...
class cuNVNtextureGetArray(Payload): ...
class cuNNSetAllocator(Payload): ...
class cuMemPrefetchAsync(Payload): devPtr: int; count: int; dstDevice: int; hStream: int
class cuMemPrefetchAsync_ptsz(Payload): devPtr: int; count: int; dstDevice: int; hStream: int
class cuEventCreateFromNVNSync(Payload): ...
class cuEGLStreamConsumerConnectWithFlags(Payload): ...
class cuMemRangeGetAttribute(Payload): data: int; dataSize: int; attribute: int; devPtr: int; count: int
class cuMemRangeGetAttributes(Payload): data: int | None; dataSizes: int; attributes: int; numAttributes: int; devPtr: int; count: int
class cuStreamWaitValue64(Payload): stream: int; addr: int; value: int; flags: int
class cuStreamWaitValue64_ptsz(Payload): stream: int; addr: int; value: int; flags: int
class cuStreamWriteValue64(Payload): stream: int; addr: int; value: int; flags: int
class cuStreamWriteValue64_ptsz(Payload): stream: int; addr: int; value: int; flags: int
class cuLaunchCooperativeKernel(Payload): f: int; gridDimX: int; gridDimY: int; gridDimZ: int; blockDimX: int; blockDimY: int; blockDimZ: int; sharedMemBytes: int; hStream: int; kernelParams: int
class cuLaunchCooperativeKernel_ptsz(Payload): f: int; gridDimX: int; gridDimY: int; gridDimZ: int; blockDimX: int; blockDimY: int; blockDimZ: int; sharedMemBytes: int; hStream: int; kernelParams: int
class cuEventCreateFromEGLSync(Payload): ...
class cuLaunchCooperativeKernelMultiDevice(Payload): launchParamsList: CUDA_LAUNCH_PARAMS | None; numDevices: int; flags: int
class cuFuncSetAttribute(Payload): hfunc: int; attrib: int; value: int
class cuDeviceGetUuid(Payload): uuid: int; dev: int
class cuStreamGetCtx(Payload): hStream: int; pctx: int | None
class cuStreamGetCtx_ptsz(Payload): hStream: int; pctx: int | None
class cuImportExternalMemory(Payload): extMem_out: int | None; memHandleDesc: int
class cuExternalMemoryGetMappedBuffer(Payload): devPtr: int | None; extMem: int; bufferDesc: int
class cuExternalMemoryGetMappedMipmappedArray(Payload): mipmap: int | None; extMem: int; mipmapDesc: int
class cuDestroyExternalMemory(Payload): extMem: int
class cuImportExternalSemaphore(Payload): extSem_out: int | None; semHandleDesc: int
class cuSignalExternalSemaphoresAsync(Payload): extSemArray: int; paramsArray: int; numExtSems: int; stream: int
class cuSignalExternalSemaphoresAsync_ptsz(Payload): extSemArray: int; paramsArray: int; numExtSems: int; stream: int
class cuWaitExternalSemaphoresAsync(Payload): extSemArray: int; paramsArray: int; numExtSems: int; stream: int
class cuWaitExternalSemaphoresAsync_ptsz(Payload): extSemArray: int; paramsArray: int; numExtSems: int; stream: int
class cuDestroyExternalSemaphore(Payload): extSem: int
class cuStreamBeginCapture(Payload): hStream: int
class cuStreamBeginCapture_ptsz(Payload): hStream: int
class cuStreamEndCapture(Payload): hStream: int; phGraph: int | None
class cuStreamEndCapture_ptsz(Payload): hStream: int; phGraph: int | None
class cuStreamIsCapturing(Payload): hStream: int; captureStatus: int | None
class cuStreamIsCapturing_ptsz(Payload): hStream: int; captureStatus: int | None
class cuGraphCreate(Payload): phGraph: int | None; flags: int
class cuGraphAddKernelNode(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; numDependencies: int; nodeParams: int
class cuGraphKernelNodeGetParams(Payload): hNode: int; nodeParams: int
class cuGraphAddMemcpyNode(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; numDependencies: int; copyParams: CUDA_MEMCPY3D | None; ctx: int
class cuGraphMemcpyNodeGetParams(Payload): hNode: int; nodeParams: CUDA_MEMCPY3D | None
class cuGraphAddMemsetNode(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; numDependencies: int; memsetParams: int; ctx: int
class cuGraphMemsetNodeGetParams(Payload): hNode: int; nodeParams: int
class cuGraphMemsetNodeSetParams(Payload): hNode: int; nodeParams: int
class cuGraphNodeGetType(Payload): hNode: int; type: int | None
class cuGraphGetRootNodes(Payload): hGraph: int; rootNodes: int; numRootNodes: int | None
class cuGraphNodeGetDependencies(Payload): hNode: int; dependencies: int; numDependencies: int | None
class cuGraphNodeGetDependentNodes(Payload): hNode: int; dependentNodes: int; numDependentNodes: int | None
class cuGraphInstantiate(Payload): phGraphExec: int | None; hGraph: int; phErrorNode: int | None; logBuffer: int; bufferSize: int
class cuGraphLaunch(Payload): hGraph: int; hStream: int
class cuGraphLaunch_ptsz(Payload): hGraphExec: int; hStream: int
class cuGraphExecDestroy(Payload): hGraphExec: int
class cuGraphDestroy(Payload): hGraph: int
class cuGraphAddDependencies(Payload): hGraph: int; to: int; numDependencies: int
class cuGraphRemoveDependencies(Payload): hGraph: int; to: int; numDependencies: int
class cuGraphMemcpyNodeSetParams(Payload): hNode: int; nodeParams: CUDA_MEMCPY3D | None
class cuGraphKernelNodeSetParams(Payload): hNode: int; nodeParams: int
class cuGraphDestroyNode(Payload): hNode: int
class cuGraphClone(Payload): phGraphClone: int | None; originalGraph: int
class cuGraphNodeFindInClone(Payload): phNode: int | None; hOriginalNode: int; hClonedGraph: int
class cuGraphAddChildGraphNode(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; numDependencies: int; childGraph: int
class cuGraphAddEmptyNode(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; numDependencies: int
class cuLaunchHostFunc(Payload): hStream: int; fn: int; userData: int
class cuLaunchHostFunc_ptsz(Payload): hStream: int; fn: int; userData: int
class cuGraphChildGraphNodeGetGraph(Payload): hNode: int; phGraph: int | None
class cuGraphAddHostNode(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; numDependencies: int; nodeParams: int
class cuGraphHostNodeGetParams(Payload): hNode: int; nodeParams: int
class cuDeviceGetLuid(Payload): luid: int; deviceNodeMask: int | None; dev: int
class cuGraphHostNodeSetParams(Payload): hNode: int; nodeParams: int
class cuGraphGetNodes(Payload): hGraph: int; nodes: int; numNodes: int | None
class cuGraphGetEdges(Payload): hGraph: int; to: int | None; numEdges: int | None
class cuStreamGetCaptureInfo(Payload): hStream: int; captureStatus_out: int | None; id_out: int | None
class cuStreamGetCaptureInfo_ptsz(Payload): hStream: int; captureStatus_out: int | None; id_out: int | None
class cuGraphExecKernelNodeSetParams(Payload): hGraphExec: int; hNode: int; nodeParams: int
class cuStreamBeginCapture_v2(Payload): hStream: int; mode: int
class cuStreamBeginCapture_v2_ptsz(Payload): hStream: int; mode: int
class cuThreadExchangeStreamCaptureMode(Payload): mode: int | None
class cuDeviceGetNvSciSyncAttributes(Payload): nvSciSyncAttrList: int; dev: int; flags: int
class cuOccupancyAvailableDynamicSMemPerBlock(Payload): dynamicSmemSize: int | None; func: int; numBlocks: int; blockSize: int
class cuDevicePrimaryCtxRelease_v2(Payload): dev: int
class cuDevicePrimaryCtxReset_v2(Payload): dev: int
class cuDevicePrimaryCtxSetFlags_v2(Payload): dev: int; flags: int
class cuMemAddressReserve(Payload): ptr: int | None; size: int; alignment: int; addr: int; flags: int
class cuMemAddressFree(Payload): ptr: int; size: int
class cuMemCreate(Payload): handle: int | None; size: int; prop: int; flags: int
class cuMemRelease(Payload): handle: int
class cuMemMap(Payload): ptr: int; size: int; offset: int; handle: int; flags: int
class cuMemUnmap(Payload): ptr: int; size: int
class cuMemSetAccess(Payload): ptr: int; size: int; desc: int; count: int
class cuMemExportToShareableHandle(Payload): shareableHandle: int; handle: int; handleType: int; flags: int
class cuMemImportFromShareableHandle(Payload): handle: int | None; osHandle: int; shHandleType: int
class cuMemGetAllocationGranularity(Payload): granularity: int | None; prop: int; option: int
class cuMemGetAllocationPropertiesFromHandle(Payload): prop: int; handle: int
class cuMemGetAccess(Payload): flags: int | None; location: int; ptr: int
class cuStreamSetFlags(Payload): ...
class cuStreamSetFlags_ptsz(Payload): ...
class cuGraphExecUpdate(Payload): hGraphExec: int; hGraph: int; hErrorNode_out: int | None; updateResult_out: int | None
class cuGraphExecMemcpyNodeSetParams(Payload): hGraphExec: int; hNode: int; copyParams: CUDA_MEMCPY3D | None; ctx: int
class cuGraphExecMemsetNodeSetParams(Payload): hGraphExec: int; hNode: int; memsetParams: int; ctx: int
class cuGraphExecHostNodeSetParams(Payload): hGraphExec: int; hNode: int; nodeParams: int
class cuMemRetainAllocationHandle(Payload): handle: int | None; addr: int
class cuFuncGetModule(Payload): hmod: int | None; hfunc: int
class cuIpcOpenMemHandle_v2(Payload): pdptr: int | None; handle: tuple[int, ...]; Flags: int
class cuCtxResetPersistingL2Cache(Payload): ...
class cuGraphKernelNodeCopyAttributes(Payload): dst: int; src: int
class cuGraphKernelNodeGetAttribute(Payload): hNode: int; attr: int; value_out: int
class cuGraphKernelNodeSetAttribute(Payload): hNode: int; attr: int; value: int
class cuStreamCopyAttributes(Payload): dstStream: int; srcStream: int
class cuStreamCopyAttributes_ptsz(Payload): dst: int; src: int
class cuStreamGetAttribute(Payload): hStream: int; attr: int; value: int
class cuStreamGetAttribute_ptsz(Payload): hStream: int; attr: int; value_out: int
class cuStreamSetAttribute(Payload): hStream: int; attr: int; param: int
class cuStreamSetAttribute_ptsz(Payload): hStream: int; attr: int; value: int
class cuGraphInstantiate_v2(Payload): phGraphExec: int | None; hGraph: int; phErrorNode: int | None; logBuffer: int; bufferSize: int
class cuDeviceGetTexture1DLinearMaxWidth(Payload): maxWidthInElements: int; format: int; numChannels: int; dev: int
class cuGraphUpload(Payload): hGraph: int; hStream: int
class cuGraphUpload_ptsz(Payload): hGraphExec: int; hStream: int
class cuArrayGetSparseProperties(Payload): sparseProperties: int; array: int
class cuMipmappedArrayGetSparseProperties(Payload): sparseProperties: int; mipmap: int
class cuMemMapArrayAsync(Payload): mapInfoList: int; count: int; hStream: int
class cuMemMapArrayAsync_ptsz(Payload): mapInfoList: int; count: int; hStream: int
class cuGraphExecChildGraphNodeSetParams(Payload): hGraphExec: int; hNode: int; childGraph: int
class cuEventRecordWithFlags(Payload): hEvent: int; hStream: int; flags: int
class cuEventRecordWithFlags_ptsz(Payload): hEvent: int; hStream: int; flags: int
class cuGraphAddEventRecordNode(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; numDependencies: int; event: int
class cuGraphAddEventWaitNode(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; numDependencies: int; event: int
class cuGraphEventRecordNodeGetEvent(Payload): hNode: int; event_out: int | None
class cuGraphEventWaitNodeGetEvent(Payload): hNode: int; event_out: int | None
class cuGraphEventRecordNodeSetEvent(Payload): hNode: int; event: int
class cuGraphEventWaitNodeSetEvent(Payload): hNode: int; event: int
class cuGraphExecEventRecordNodeSetEvent(Payload): hGraphExec: int; hNode: int; event: int
class cuGraphExecEventWaitNodeSetEvent(Payload): hGraphExec: int; hNode: int; event: int
class cuArrayGetPlane(Payload): pPlaneArray: int | None; hArray: int; planeIdx: int
class cuMemAllocAsync(Payload): dptr: int | None; bytesize: int; hStream: int
class cuMemAllocAsync_ptsz(Payload): dptr: int | None; bytesize: int; hStream: int
class cuMemFreeAsync(Payload): dptr: int; hStream: int
class cuMemFreeAsync_ptsz(Payload): dptr: int; hStream: int
class cuMemPoolTrimTo(Payload): pool: int; minBytesToKeep: int
class cuMemPoolSetAttribute(Payload): pool: int; attr: int; value: int
class cuMemPoolGetAttribute(Payload): pool: int; attr: int; value: int
class cuMemPoolSetAccess(Payload): pool: int; map: int; count: int
class cuDeviceGetDefaultMemPool(Payload): pool_out: int | None; dev: int
class cuMemPoolCreate(Payload): pool: int | None; poolProps: int
class cuMemPoolDestroy(Payload): pool: int
class cuDeviceSetMemPool(Payload): dev: int; pool: int
class cuDeviceGetMemPool(Payload): pool: int | None; dev: int
class cuMemAllocFromPoolAsync(Payload): dptr: int | None; bytesize: int; pool: int; hStream: int
class cuMemAllocFromPoolAsync_ptsz(Payload): dptr: int | None; bytesize: int; pool: int; hStream: int
class cuMemPoolExportToShareableHandle(Payload): handle_out: int; pool: int; handleType: int; flags: int
class cuMemPoolImportFromShareableHandle(Payload): pool_out: int | None; handle: int; handleType: int; flags: int
class cuMemPoolExportPointer(Payload): shareData_out: int; ptr: int
class cuMemPoolImportPointer(Payload): ptr_out: int | None; pool: int; shareData: int
class cuMemPoolGetAccess(Payload): flags: int | None; memPool: int; location: int
class cuGraphAddExternalSemaphoresSignalNode(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; numDependencies: int; nodeParams: int
class cuGraphExternalSemaphoresSignalNodeGetParams(Payload): hNode: int; params_out: int
class cuGraphExternalSemaphoresSignalNodeSetParams(Payload): hNode: int; nodeParams: int
class cuGraphAddExternalSemaphoresWaitNode(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; numDependencies: int; nodeParams: int
class cuGraphExternalSemaphoresWaitNodeGetParams(Payload): hNode: int; params_out: int
class cuGraphExternalSemaphoresWaitNodeSetParams(Payload): hNode: int; nodeParams: int
class cuGraphExecExternalSemaphoresSignalNodeSetParams(Payload): hGraphExec: int; hNode: int; nodeParams: int
class cuGraphExecExternalSemaphoresWaitNodeSetParams(Payload): hGraphExec: int; hNode: int; nodeParams: int
class cuGetProcAddress(Payload): symbol: str | None; pfn: int | None; cudaVersion: int; flags: int
class cuFlushGPUDirectRDMAWrites(Payload): target: int; scope: int
class cuGraphDebugDotPrint(Payload): hGraph: int; path: str | None; flags: int
class cuStreamGetCaptureInfo_v2(Payload): hStream: int; captureStatus_out: int | None; id_out: int | None; graph_out: int | None; dependencies_out: int | None; numDependencies_out: int | None
class cuStreamGetCaptureInfo_v2_ptsz(Payload): hStream: int; captureStatus_out: int | None; id_out: int | None; graph_out: int | None; dependencies_out: int | None; numDependencies_out: int | None
class cuStreamUpdateCaptureDependencies(Payload): hStream: int; dependencies: int; numDependencies: int; flags: int
class cuStreamUpdateCaptureDependencies_ptsz(Payload): hStream: int; dependencies: int; numDependencies: int; flags: int
class cuUserObjectCreate(Payload): object_out: int | None; ptr: int; destroy: int; initialRefcount: int; flags: int
class cuUserObjectRetain(Payload): object: int; count: int
class cuUserObjectRelease(Payload): object: int; count: int
class cuGraphRetainUserObject(Payload): graph: int; object: int; count: int; flags: int
class cuGraphReleaseUserObject(Payload): graph: int; object: int; count: int
class cuGraphAddMemAllocNode(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; numDependencies: int; nodeParams: int
class cuGraphAddMemFreeNode(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; numDependencies: int; dptr: int
class cuDeviceGraphMemTrim(Payload): device: int
class cuDeviceGetGraphMemAttribute(Payload): device: int; attr: int; value: int
class cuDeviceSetGraphMemAttribute(Payload): device: int; attr: int; value: int
class cuGraphInstantiateWithFlags(Payload): phGraphExec: int | None; hGraph: int; flags: int
class cuDeviceGetExecAffinitySupport(Payload): pi: int | None; type: int; dev: int
class cuCtxCreate_v3(Payload): pctx: int | None; paramsArray: int; numParams: int; flags: int; dev: int
class cuCtxGetExecAffinity(Payload): pExecAffinity: int; type: int
class cuDeviceGetUuid_v2(Payload): uuid: int; dev: int
class cuGraphMemAllocNodeGetParams(Payload): hNode: int; params_out: int
class cuGraphMemFreeNodeGetParams(Payload): hNode: int; dptr_out: int | None
class cuGraphNodeSetEnabled(Payload): hGraphExec: int; hNode: int; isEnabled: int
class cuGraphNodeGetEnabled(Payload): hGraphExec: int; hNode: int; isEnabled: int | None
class cuLaunchKernelEx(Payload): config: CUlaunchConfig | None; f: int; kernelParams: int; extra: int
class cuLaunchKernelEx_ptsz(Payload): config: CUlaunchConfig | None; f: int; kernelParams: int; extra: int
class cuArrayGetMemoryRequirements(Payload): memoryRequirements: int; array: int; device: int
class cuMipmappedArrayGetMemoryRequirements(Payload): memoryRequirements: int; mipmap: int; device: int
class cuGraphInstantiateWithParams(Payload): phGraphExec: int | None; hGraph: int; instantiateParams: int
class cuGraphInstantiateWithParams_ptsz(Payload): phGraphExec: int | None; hGraph: int; instantiateParams: int
class cuGraphExecGetFlags(Payload): hGraphExec: int; flags: int | None
class cuStreamWaitValue32_v2(Payload): stream: int; addr: int; value: int; flags: int
class cuStreamWaitValue32_v2_ptsz(Payload): stream: int; addr: int; value: int; flags: int
class cuStreamWaitValue64_v2(Payload): stream: int; addr: int; value: int; flags: int
class cuStreamWaitValue64_v2_ptsz(Payload): stream: int; addr: int; value: int; flags: int
class cuStreamWriteValue32_v2(Payload): stream: int; addr: int; value: int; flags: int
class cuStreamWriteValue32_v2_ptsz(Payload): stream: int; addr: int; value: int; flags: int
class cuStreamWriteValue64_v2(Payload): stream: int; addr: int; value: int; flags: int
class cuStreamWriteValue64_v2_ptsz(Payload): stream: int; addr: int; value: int; flags: int
class cuStreamBatchMemOp_v2(Payload): stream: int; count: int; paramArray: int; flags: int
class cuStreamBatchMemOp_v2_ptsz(Payload): stream: int; count: int; paramArray: int; flags: int
class cuGraphAddBatchMemOpNode(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; numDependencies: int; nodeParams: int
class cuGraphBatchMemOpNodeGetParams(Payload): hNode: int; nodeParams_out: int
class cuGraphBatchMemOpNodeSetParams(Payload): hNode: int; nodeParams: int
class cuGraphExecBatchMemOpNodeSetParams(Payload): hGraphExec: int; hNode: int; nodeParams: int
class cuModuleGetLoadingMode(Payload): mode: int | None
class cuMemGetHandleForAddressRange(Payload): handle: int; dptr: int; size: int; handleType: int; flags: int
class cuOccupancyMaxPotentialClusterSize(Payload): clusterSize: int | None; func: int; config: CUlaunchConfig | None
class cuOccupancyMaxActiveClusters(Payload): numClusters: int | None; func: int; config: CUlaunchConfig | None
class cuGetProcAddress_v2(Payload): symbol: str | None; pfn: int | None; cudaVersion: int; flags: int; symbolStatus: int | None
class cuLibraryLoadData(Payload): library: int | None; code: int; jitOptions: int; jitOptionsValues: int; numJitOptions: int; libraryOptions: int; libraryOptionValues: int; numLibraryOptions: int
class cuLibraryLoadFromFile(Payload): library: int | None; fileName: str | None; jitOptions: int; jitOptionsValues: int; numJitOptions: int; libraryOptions: int; libraryOptionValues: int; numLibraryOptions: int
class cuLibraryUnload(Payload): library: int
class cuLibraryGetKernel(Payload): pKernel: int | None; library: int; name: str | None
class cuLibraryGetModule(Payload): pMod: int | None; library: int
class cuKernelGetFunction(Payload): pFunc: int | None; kernel: int
class cuLibraryGetGlobal(Payload): dptr: int | None; bytes: int | None; library: int; name: str | None
class cuLibraryGetManaged(Payload): dptr: int | None; bytes: int | None; library: int; name: str | None
class cuKernelGetAttribute(Payload): pi: int | None; attrib: int; kernel: int; dev: int
class cuKernelSetAttribute(Payload): attrib: int; val: int; kernel: int; dev: int
class cuKernelSetCacheConfig(Payload): kernel: int; config: int; dev: int
class cuGraphAddKernelNode_v2(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; numDependencies: int; nodeParams: int
class cuGraphKernelNodeGetParams_v2(Payload): hNode: int; nodeParams: int
class cuGraphKernelNodeSetParams_v2(Payload): hNode: int; nodeParams: int
class cuGraphExecKernelNodeSetParams_v2(Payload): hGraphExec: int; hNode: int; nodeParams: int
class cuStreamGetId(Payload): hStream: int; streamId: int | None
class cuStreamGetId_ptsz(Payload): hStream: int; streamId: int | None
class cuCtxGetId(Payload): ctx: int; ctxId: int | None
class cuGraphExecUpdate_v2(Payload): hGraphExec: int; hGraph: int; resultInfo: int
class cuTensorMapEncodeTiled(Payload): tensorMap: int; tensorDataType: int; tensorRank: int; globalAddress: int; globalDim: int; globalStrides: int; boxDim: int; elementStrides: int; interleave: int; swizzle: int; l2Promotion: int; oobFill: int
class cuTensorMapEncodeIm2col(Payload): tensorMap: int; tensorDataType: int; tensorRank: int; globalAddress: int; globalDim: int; globalStrides: int; pixelBoxLowerCorner: int; pixelBoxUpperCorner: int; channelsPerPixel: int; pixelsPerColumn: int; elementStrides: int; interleave: int; swizzle: int; l2Promotion: int; oobFill: int
class cuTensorMapReplaceAddress(Payload): tensorMap: int; globalAddress: int
class cuLibraryGetUnifiedFunction(Payload): fptr: int | None; library: int; symbol: str | None
class cuCoredumpGetAttribute(Payload): attrib: int; value: int; size: int | None
class cuCoredumpGetAttributeGlobal(Payload): attrib: int; value: int; size: int | None
class cuCoredumpSetAttribute(Payload): attrib: int; value: int; size: int | None
class cuCoredumpSetAttributeGlobal(Payload): attrib: int; value: int; size: int | None
class cuCtxSetFlags(Payload): flags: int
class cuMulticastCreate(Payload): mcHandle: int | None; prop: int
class cuMulticastAddDevice(Payload): mcHandle: int; dev: int
class cuMulticastBindMem(Payload): mcHandle: int; mcOffset: int; memHandle: int; memOffset: int; size: int; flags: int
class cuMulticastBindAddr(Payload): mcHandle: int; mcOffset: int; memptr: int; size: int; flags: int
class cuMulticastUnbind(Payload): mcHandle: int; dev: int; mcOffset: int; size: int
class cuMulticastGetGranularity(Payload): granularity: int | None; prop: int; option: int
class cuGraphAddNode(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; numDependencies: int; nodeParams: int
class cuGraphNodeSetParams(Payload): hNode: int; nodeParams: int
class cuGraphExecNodeSetParams(Payload): hGraphExec: int; hNode: int; nodeParams: int
class cuMemAdvise_v2(Payload): devPtr: int; count: int; advice: int; location: tuple[int, ...]
class cuMemPrefetchAsync_v2(Payload): devPtr: int; count: int; location: tuple[int, ...]; flags: int; hStream: int
class cuMemPrefetchAsync_v2_ptsz(Payload): devPtr: int; count: int; location: tuple[int, ...]; flags: int; hStream: int
class cuFuncGetName(Payload): name: str | None; hfunc: int
class cuKernelGetName(Payload): name: str | None; hfunc: int
class cuStreamBeginCaptureToGraph(Payload): hStream: int; hGraph: int; dependencies: int; dependencyData: int; numDependencies: int; mode: int
class cuStreamBeginCaptureToGraph_ptsz(Payload): hStream: int; hGraph: int; dependencies: int; dependencyData: int; numDependencies: int; mode: int
class cuGraphConditionalHandleCreate(Payload): pHandle_out: int | None; hGraph: int; ctx: int; defaultLaunchValue: int; flags: int
class cuGraphAddNode_v2(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; dependencyData: int; numDependencies: int; nodeParams: int
class cuGraphGetEdges_v2(Payload): hGraph: int; to: int | None; edgeData: int; numEdges: int | None
class cuGraphNodeGetDependencies_v2(Payload): hNode: int; dependencies: int; edgeData: int; numDependencies: int | None
class cuGraphNodeGetDependentNodes_v2(Payload): hNode: int; dependentNodes: int; edgeData: int; numDependentNodes: int | None
class cuGraphAddDependencies_v2(Payload): hGraph: int; to: int; edgeData: int; numDependencies: int
class cuGraphRemoveDependencies_v2(Payload): hGraph: int; to: int; edgeData: int; numDependencies: int
class cuStreamGetCaptureInfo_v3(Payload): hStream: int; captureStatus_out: int | None; id_out: int | None; graph_out: int | None; dependencies_out: int | None; edgeData_out: int | None; numDependencies_out: int | None
class cuStreamGetCaptureInfo_v3_ptsz(Payload): hStream: int; captureStatus_out: int | None; id_out: int | None; graph_out: int | None; dependencies_out: int | None; edgeData_out: int | None; numDependencies_out: int | None
class cuStreamUpdateCaptureDependencies_v2(Payload): hStream: int; dependencies: int; dependencyData: int; numDependencies: int; flags: int
class cuStreamUpdateCaptureDependencies_v2_ptsz(Payload): hStream: int; dependencies: int; dependencyData: int; numDependencies: int; flags: int
class cuFuncGetParamInfo(Payload): func: int; paramIndex: int; paramOffset: int | None; paramSize: int | None
class cuKernelGetParamInfo(Payload): kernel: int; paramIndex: int; paramOffset: int | None; paramSize: int | None
class cuDeviceRegisterAsyncNotification(Payload): device: int; callbackFunc: int; userData: int; callback: int | None
class cuDeviceUnregisterAsyncNotification(Payload): device: int; callback: int
class cuModuleGetFunctionCount(Payload): count: int | None; mod: int
class cuModuleEnumerateFunctions(Payload): functions: int; numFunctions: int; mod: int
class cuLibraryGetKernelCount(Payload): count: int | None; lib: int
class cuLibraryEnumerateKernels(Payload): kernels: int; numKernels: int; lib: int
class cuFuncIsLoaded(Payload): state: int | None; function: int
class cuFuncLoad(Payload): function: int
class cuGreenCtxCreate(Payload): phCtx: int | None; desc: int; dev: int; flags: int
class cuGreenCtxDestroy(Payload): hCtx: int
class cuDeviceGetDevResource(Payload): device: int; resource: int; type: int
class cuCtxGetDevResource(Payload): hCtx: int; resource: int; type: int
class cuGreenCtxGetDevResource(Payload): hCtx: int; resource: int; type: int
class cuDevResourceGenerateDesc(Payload): phDesc: int | None; resources: int; nbResources: int
class cuGreenCtxRecordEvent(Payload): hCtx: int; hEvent: int
class cuGreenCtxWaitEvent(Payload): hCtx: int; hEvent: int
class cuDevSmResourceSplitByCount(Payload): result: int; nbGroups: int; input: int; remainder: int; flags: int; minCount: int
class cuStreamGetGreenCtx(Payload): hStream: int; phCtx: int | None
class cuCtxFromGreenCtx(Payload): pContext: int | None; hCtx: int
class cuKernelGetLibrary(Payload): pLib: int | None; kernel: int
class cuCtxRecordEvent(Payload): hCtx: int; hEvent: int
class cuCtxWaitEvent(Payload): hCtx: int; hEvent: int
class cuCtxCreate_v4(Payload): pctx: int | None; ctxCreateParams: int; flags: int; dev: int
class cuGreenCtxStreamCreate(Payload): phStream: int | None; greenCtx: int; flags: int; priority: int
class cuStreamGetCtx_v2(Payload): hStream: int; pCtx: int | None; pGreenCtx: int | None
class cuStreamGetCtx_v2_ptsz(Payload): hStream: int; pCtx: int | None; pGreenCtx: int | None
class cuMemBatchDecompressAsync(Payload): paramsArray: int; count: int; flags: int; errorIndex: int | None; stream: int
class cuMemBatchDecompressAsync_ptsz(Payload): paramsArray: int; count: int; flags: int; errorIndex: int | None; stream: int
class cuLogsRegisterCallback(Payload): callbackFunc: int; userData: int; callback_out: int | None
class cuLogsUnregisterCallback(Payload): callback: int
class cuLogsCurrent(Payload): iterator_out: int | None; flags: int
class cuLogsDumpToFile(Payload): iterator: int | None; pathToFile: str | None; flags: int
class cuLogsDumpToMemory(Payload): iterator: int | None; buffer: int; size: int | None; flags: int
class cuCheckpointProcessGetRestoreThreadId(Payload): pid: int; tid: int | None
class cuCheckpointProcessGetState(Payload): pid: int; state: int | None
class cuCheckpointProcessLock(Payload): pid: int; args: int
class cuCheckpointProcessCheckpoint(Payload): pid: int; args: int
class cuCheckpointProcessRestore(Payload): pid: int; args: int
class cuCheckpointProcessUnlock(Payload): pid: int; args: int
class cuStreamGetDevice(Payload): hStream: int; device: int | None
class cuStreamGetDevice_ptsz(Payload): hStream: int; device: int | None
class cuMemcpyBatchAsync(Payload): dsts: int; srcs: int; sizes: int; count: int; attrs: int; attrsIdxs: int; numAttrs: int; failIdx: int | None; hStream: int
class cuMemcpyBatchAsync_ptsz(Payload): dsts: int; srcs: int; sizes: int; count: int; attrs: int; attrsIdxs: int; numAttrs: int; failIdx: int | None; hStream: int
class cuMemcpy3DBatchAsync(Payload): numOps: int; opList: int; failIdx: int | None; flags: int; hStream: int
class cuMemcpy3DBatchAsync_ptsz(Payload): numOps: int; opList: int; failIdx: int | None; flags: int; hStream: int
class cuEventElapsedTime_v2(Payload): pMilliseconds: float | None; hStart: int; hEnd: int
class cuTensorMapEncodeIm2colWide(Payload): tensorMap: int; tensorDataType: int; tensorRank: int; globalAddress: int; globalDim: int; globalStrides: int; pixelBoxLowerCornerWidth: int; pixelBoxUpperCornerWidth: int; channelsPerPixel: int; pixelsPerColumn: int; elementStrides: int; interleave: int; mode: int; swizzle: int; l2Promotion: int; oobFill: int
class cuGreenCtxGetId(Payload): greenCtx: int; greenCtxId: int | None
class cuStreamCreateForCaptureToCig(Payload): ...
class cudaDriverGetVersion(Payload): driverVersion: int | None
class cudaRuntimeGetVersion(Payload): runtimeVersion: int | None
class cudaGetDeviceCount(Payload): count: int | None
class cudaGetDeviceProperties(Payload): prop: int; device: int
class cudaChooseDevice(Payload): device: int | None; prop: int
class cudaGetChannelDesc(Payload): desc: int; array: int
class cudaCreateChannelDesc(Payload): x: int; y: int; z: int; w: int; f: int
class cudaConfigureCall(Payload): ...
class cudaSetupArgument(Payload): ...
class cudaGetLastError(Payload): ...
class cudaPeekAtLastError(Payload): ...
class cudaGetErrorString(Payload): error: int
class cudaLaunch(Payload): ...
class cudaFuncSetCacheConfig(Payload): func: int; cacheConfig: int
class cudaFuncGetAttributes(Payload): attr: int; func: int
class cudaSetDevice(Payload): device: int
class cudaGetDevice(Payload): device: int | None
class cudaSetValidDevices(Payload): device_arr: int; len: int
class cudaSetDeviceFlags(Payload): flags: int
class cudaMalloc(Payload): devPtr: int | None; size: int
class cudaMallocPitch(Payload): devPtr: int | None; pitch: int | None; width: int; height: int
class cudaFree(Payload): devPtr: int
class cudaMallocArray(Payload): array: int | None; desc: int; width: int; height: int; flags: int
class cudaFreeArray(Payload): array: int
class cudaMallocHost(Payload): ptr: int | None; size: int
class cudaFreeHost(Payload): ptr: int
class cudaHostAlloc(Payload): pHost: int | None; size: int; flags: int
class cudaHostGetDevicePointer(Payload): pDevice: int | None; pHost: int; flags: int
class cudaHostGetFlags(Payload): pFlags: int | None; pHost: int
class cudaMemGetInfo(Payload): free: int | None; total: int | None
class cudaMemcpy(Payload): dst: int; src: int; count: int; kind: int
class cudaMemcpy2D(Payload): dst: int; dpitch: int; src: int; spitch: int; width: int; height: int; kind: int
class cudaMemcpyToArray(Payload): dst: int; wOffset: int; hOffset: int; src: int; count: int; kind: int
class cudaMemcpy2DToArray(Payload): dst: int; wOffset: int; hOffset: int; src: int; spitch: int; width: int; height: int; kind: int
class cudaMemcpyFromArray(Payload): dst: int; src: int; wOffset: int; hOffset: int; count: int; kind: int
class cudaMemcpy2DFromArray(Payload): dst: int; dpitch: int; src: int; wOffset: int; hOffset: int; width: int; height: int; kind: int
class cudaMemcpyArrayToArray(Payload): dst: int; wOffsetDst: int; hOffsetDst: int; src: int; wOffsetSrc: int; hOffsetSrc: int; count: int; kind: int
class cudaMemcpy2DArrayToArray(Payload): dst: int; wOffsetDst: int; hOffsetDst: int; src: int; wOffsetSrc: int; hOffsetSrc: int; width: int; height: int; kind: int
class cudaMemcpyToSymbol(Payload): symbol: int; src: int; count: int; offset: int; kind: int
class cudaMemcpyFromSymbol(Payload): dst: int; symbol: int; count: int; offset: int; kind: int
class cudaMemcpyAsync(Payload): dst: int; src: int; count: int; kind: int; stream: int
class cudaMemcpyToArrayAsync(Payload): dst: int; wOffset: int; hOffset: int; src: int; count: int; kind: int; stream: int
class cudaMemcpyFromArrayAsync(Payload): dst: int; src: int; wOffset: int; hOffset: int; count: int; kind: int; stream: int
class cudaMemcpy2DAsync(Payload): dst: int; dpitch: int; src: int; spitch: int; width: int; height: int; kind: int; stream: int
class cudaMemcpy2DToArrayAsync(Payload): dst: int; wOffset: int; hOffset: int; src: int; spitch: int; width: int; height: int; kind: int; stream: int
class cudaMemcpy2DFromArrayAsync(Payload): dst: int; dpitch: int; src: int; wOffset: int; hOffset: int; width: int; height: int; kind: int; stream: int
class cudaMemcpyToSymbolAsync(Payload): symbol: int; src: int; count: int; offset: int; kind: int; stream: int
class cudaMemcpyFromSymbolAsync(Payload): dst: int; symbol: int; count: int; offset: int; kind: int; stream: int
class cudaMemset(Payload): devPtr: int; value: int; count: int
class cudaMemset2D(Payload): devPtr: int; pitch: int; value: int; width: int; height: int
class cudaMemsetAsync(Payload): devPtr: int; value: int; count: int; stream: int
class cudaMemset2DAsync(Payload): devPtr: int; pitch: int; value: int; width: int; height: int; stream: int
class cudaGetSymbolAddress(Payload): devPtr: int | None; symbol: int
class cudaGetSymbolSize(Payload): size: int | None; symbol: int
class cudaBindTexture(Payload): ...
class cudaBindTexture2D(Payload): ...
class cudaBindTextureToArray(Payload): ...
class cudaUnbindTexture(Payload): ...
class cudaGetTextureAlignmentOffset(Payload): ...
class cudaGetTextureReference(Payload): ...
class cudaBindSurfaceToArray(Payload): ...
class cudaGetSurfaceReference(Payload): ...
class cudaGLSetGLDevice(Payload): device: int
class cudaGLRegisterBufferObject(Payload): bufObj: int
class cudaGLMapBufferObject(Payload): devPtr: int | None; bufObj: int
class cudaGLUnmapBufferObject(Payload): bufObj: int
class cudaGLUnregisterBufferObject(Payload): bufObj: int
class cudaGLSetBufferObjectMapFlags(Payload): bufObj: int; flags: int
class cudaGLMapBufferObjectAsync(Payload): devPtr: int | None; bufObj: int; stream: int
class cudaGLUnmapBufferObjectAsync(Payload): bufObj: int; stream: int
class cudaWGLGetDevice(Payload): ...
class cudaGraphicsGLRegisterImage(Payload): resource: int | None; image: int; target: int; flags: int
class cudaGraphicsGLRegisterBuffer(Payload): resource: int | None; buffer: int; flags: int
class cudaGraphicsUnregisterResource(Payload): resource: int
class cudaGraphicsResourceSetMapFlags(Payload): resource: int; flags: int
class cudaGraphicsMapResources(Payload): count: int; resources: int; stream: int
class cudaGraphicsUnmapResources(Payload): count: int; resources: int; stream: int
class cudaGraphicsResourceGetMappedPointer(Payload): devPtr: int | None; size: int | None; resource: int
class cudaGraphicsSubResourceGetMappedArray(Payload): array: int | None; resource: int; arrayIndex: int; mipLevel: int
class cudaVDPAUGetDevice(Payload): device: int | None; vdpDevice: int; vdpGetProcAddress: int
class cudaVDPAUSetVDPAUDevice(Payload): device: int; vdpDevice: int; vdpGetProcAddress: int
class cudaGraphicsVDPAURegisterVideoSurface(Payload): resource: int | None; vdpSurface: int; flags: int
class cudaGraphicsVDPAURegisterOutputSurface(Payload): resource: int | None; vdpSurface: int; flags: int
class cudaD3D11GetDevice(Payload): ...
class cudaD3D11GetDevices(Payload): ...
class cudaD3D11SetDirect3DDevice(Payload): ...
class cudaGraphicsD3D11RegisterResource(Payload): ...
class cudaD3D10GetDevice(Payload): ...
class cudaD3D10GetDevices(Payload): ...
class cudaD3D10SetDirect3DDevice(Payload): ...
class cudaGraphicsD3D10RegisterResource(Payload): ...
class cudaD3D10RegisterResource(Payload): ...
class cudaD3D10UnregisterResource(Payload): ...
class cudaD3D10MapResources(Payload): ...
class cudaD3D10UnmapResources(Payload): ...
class cudaD3D10ResourceSetMapFlags(Payload): ...
class cudaD3D10ResourceGetSurfaceDimensions(Payload): ...
class cudaD3D10ResourceGetMappedArray(Payload): ...
class cudaD3D10ResourceGetMappedPointer(Payload): ...
class cudaD3D10ResourceGetMappedSize(Payload): ...
class cudaD3D10ResourceGetMappedPitch(Payload): ...
class cudaD3D9GetDevice(Payload): ...
class cudaD3D9GetDevices(Payload): ...
class cudaD3D9SetDirect3DDevice(Payload): ...
class cudaD3D9GetDirect3DDevice(Payload): ...
class cudaGraphicsD3D9RegisterResource(Payload): ...
class cudaD3D9RegisterResource(Payload): ...
class cudaD3D9UnregisterResource(Payload): ...
class cudaD3D9MapResources(Payload): ...
class cudaD3D9UnmapResources(Payload): ...
class cudaD3D9ResourceSetMapFlags(Payload): ...
class cudaD3D9ResourceGetSurfaceDimensions(Payload): ...
class cudaD3D9ResourceGetMappedArray(Payload): ...
class cudaD3D9ResourceGetMappedPointer(Payload): ...
class cudaD3D9ResourceGetMappedSize(Payload): ...
class cudaD3D9ResourceGetMappedPitch(Payload): ...
class cudaD3D9Begin(Payload): ...
class cudaD3D9End(Payload): ...
class cudaD3D9RegisterVertexBuffer(Payload): ...
class cudaD3D9UnregisterVertexBuffer(Payload): ...
class cudaD3D9MapVertexBuffer(Payload): ...
class cudaD3D9UnmapVertexBuffer(Payload): ...
class cudaThreadExit(Payload): ...
class cudaSetDoubleForDevice(Payload): ...
class cudaSetDoubleForHost(Payload): ...
class cudaThreadSynchronize(Payload): ...
class cudaThreadGetLimit(Payload): ...
class cudaThreadSetLimit(Payload): ...
class cudaStreamCreate(Payload): pStream: int | None
class cudaStreamDestroy_v3020(Payload): ...
class cudaStreamSynchronize(Payload): stream: int
class cudaStreamQuery(Payload): stream: int
class cudaEventCreate(Payload): event: int | None
class cudaEventCreateWithFlags(Payload): event: int | None; flags: int
class cudaEventRecord(Payload): event: int; stream: int
class cudaEventDestroy(Payload): event: int
class cudaEventSynchronize(Payload): event: int
class cudaEventQuery(Payload): event: int
class cudaEventElapsedTime(Payload): ms: float | None; start: int; end: int
class cudaMalloc3D(Payload): pitchedDevPtr: int; extent: tuple[int, ...]
class cudaMalloc3DArray(Payload): array: int | None; desc: int; extent: tuple[int, ...]; flags: int
class cudaMemset3D(Payload): pitchedDevPtr: tuple[int, ...]; value: int; extent: tuple[int, ...]
class cudaMemset3DAsync(Payload): pitchedDevPtr: tuple[int, ...]; value: int; extent: tuple[int, ...]; stream: int
class cudaMemcpy3D(Payload): p: int
class cudaMemcpy3DAsync(Payload): p: int; stream: int
class cudaThreadSetCacheConfig(Payload): ...
class cudaStreamWaitEvent(Payload): stream: int; event: int; flags: int
class cudaD3D11GetDirect3DDevice(Payload): ...
class cudaD3D10GetDirect3DDevice(Payload): ...
class cudaThreadGetCacheConfig(Payload): ...
class cudaPointerGetAttributes(Payload): attributes: int; ptr: int
class cudaHostRegister(Payload): ptr: int; size: int; flags: int
class cudaHostUnregister(Payload): ptr: int
class cudaDeviceCanAccessPeer(Payload): canAccessPeer: int | None; device: int; peerDevice: int
class cudaDeviceEnablePeerAccess(Payload): peerDevice: int; flags: int
class cudaDeviceDisablePeerAccess(Payload): peerDevice: int
class cudaPeerRegister(Payload): ...
class cudaPeerUnregister(Payload): ...
class cudaPeerGetDevicePointer(Payload): ...
class cudaMemcpyPeer(Payload): dst: int; dstDevice: int; src: int; srcDevice: int; count: int
class cudaMemcpyPeerAsync(Payload): dst: int; dstDevice: int; src: int; srcDevice: int; count: int; stream: int
class cudaMemcpy3DPeer(Payload): p: int
class cudaMemcpy3DPeerAsync(Payload): p: int; stream: int
class cudaDeviceReset(Payload): ...
class cudaDeviceSynchronize(Payload): ...
class cudaDeviceGetLimit(Payload): pValue: int | None; limit: int
class cudaDeviceSetLimit(Payload): limit: int; value: int
class cudaDeviceGetCacheConfig(Payload): pCacheConfig: int | None
class cudaDeviceSetCacheConfig(Payload): cacheConfig: int
class cudaProfilerInitialize(Payload): ...
class cudaProfilerStart(Payload): ...
class cudaProfilerStop(Payload): ...
class cudaDeviceGetByPCIBusId(Payload): device: int | None; pciBusId: str | None
class cudaDeviceGetPCIBusId(Payload): pciBusId: int; len: int; device: int
class cudaGLGetDevices(Payload): pCudaDeviceCount: int | None; pCudaDevices: int; cudaDeviceCount: int; deviceList: int
class cudaIpcGetEventHandle(Payload): handle: int; event: int
class cudaIpcOpenEventHandle(Payload): event: int | None; handle: tuple[int, ...]
class cudaIpcGetMemHandle(Payload): handle: int; devPtr: int
class cudaIpcOpenMemHandle(Payload): devPtr: int | None; handle: tuple[int, ...]; flags: int
class cudaIpcCloseMemHandle(Payload): devPtr: int
class cudaArrayGetInfo(Payload): desc: int; extent: int; flags: int | None; array: int
class cudaFuncSetSharedMemConfig(Payload): func: int; config: int
class cudaDeviceGetSharedMemConfig(Payload): pConfig: int | None
class cudaDeviceSetSharedMemConfig(Payload): config: int
class cudaCreateTextureObject(Payload): pTexObject: int | None; pResDesc: int; pTexDesc: int; pResViewDesc: int
class cudaDestroyTextureObject(Payload): texObject: int
class cudaGetTextureObjectResourceDesc(Payload): pResDesc: int; texObject: int
class cudaGetTextureObjectTextureDesc(Payload): pTexDesc: int; texObject: int
class cudaCreateSurfaceObject(Payload): pSurfObject: int | None; pResDesc: int
class cudaDestroySurfaceObject(Payload): surfObject: int
class cudaGetSurfaceObjectResourceDesc(Payload): pResDesc: int; surfObject: int
class cudaMallocMipmappedArray(Payload): mipmappedArray: int | None; desc: int; extent: tuple[int, ...]; numLevels: int; flags: int
class cudaGetMipmappedArrayLevel(Payload): levelArray: int | None; mipmappedArray: int; level: int
class cudaFreeMipmappedArray(Payload): mipmappedArray: int
class cudaBindTextureToMipmappedArray(Payload): ...
class cudaGraphicsResourceGetMappedMipmappedArray(Payload): mipmappedArray: int | None; resource: int
class cudaStreamAddCallback(Payload): stream: int; callback: int; userData: int; flags: int
class cudaStreamCreateWithFlags(Payload): pStream: int | None; flags: int
class cudaGetTextureObjectResourceViewDesc(Payload): pResViewDesc: int; texObject: int
class cudaDeviceGetAttribute(Payload): value: int | None; attr: int; device: int
class cudaStreamDestroy(Payload): stream: int
class cudaStreamCreateWithPriority(Payload): pStream: int | None; flags: int; priority: int
class cudaStreamGetPriority(Payload): hStream: int; priority: int | None
class cudaStreamGetFlags(Payload): hStream: int; flags: int | None
class cudaDeviceGetStreamPriorityRange(Payload): leastPriority: int | None; greatestPriority: int | None
class cudaMallocManaged(Payload): devPtr: int | None; size: int; flags: int
class cudaOccupancyMaxActiveBlocksPerMultiprocessor_v6000(Payload): ...
class cudaStreamAttachMemAsync(Payload): stream: int; devPtr: int; length: int; flags: int
class cudaGetErrorName(Payload): error: int
class cudaOccupancyMaxActiveBlocksPerMultiprocessor(Payload): numBlocks: int | None; func: int; blockSize: int; dynamicSMemSize: int
class cudaLaunchKernel(Payload): func: int; gridDim: dim3; blockDim: dim3; args: int; sharedMem: int; stream: int
class cudaGetDeviceFlags(Payload): flags: int | None
class cudaLaunch_ptsz(Payload): ...
class cudaLaunchKernel_ptsz(Payload): func: int; gridDim: dim3; blockDim: dim3; args: int; sharedMem: int; stream: int
class cudaMemcpy_ptds(Payload): dst: int; src: int; count: int; kind: int
class cudaMemcpy2D_ptds(Payload): dst: int; dpitch: int; src: int; spitch: int; width: int; height: int; kind: int
class cudaMemcpyToArray_ptds(Payload): dst: int; wOffset: int; hOffset: int; src: int; count: int; kind: int
class cudaMemcpy2DToArray_ptds(Payload): dst: int; wOffset: int; hOffset: int; src: int; spitch: int; width: int; height: int; kind: int
class cudaMemcpyFromArray_ptds(Payload): dst: int; src: int; wOffset: int; hOffset: int; count: int; kind: int
class cudaMemcpy2DFromArray_ptds(Payload): dst: int; dpitch: int; src: int; wOffset: int; hOffset: int; width: int; height: int; kind: int
class cudaMemcpyArrayToArray_ptds(Payload): dst: int; wOffsetDst: int; hOffsetDst: int; src: int; wOffsetSrc: int; hOffsetSrc: int; count: int; kind: int
class cudaMemcpy2DArrayToArray_ptds(Payload): dst: int; wOffsetDst: int; hOffsetDst: int; src: int; wOffsetSrc: int; hOffsetSrc: int; width: int; height: int; kind: int
class cudaMemcpyToSymbol_ptds(Payload): symbol: int; src: int; count: int; offset: int; kind: int
class cudaMemcpyFromSymbol_ptds(Payload): dst: int; symbol: int; count: int; offset: int; kind: int
class cudaMemcpyAsync_ptsz(Payload): dst: int; src: int; count: int; kind: int; stream: int
class cudaMemcpyToArrayAsync_ptsz(Payload): dst: int; wOffset: int; hOffset: int; src: int; count: int; kind: int; stream: int
class cudaMemcpyFromArrayAsync_ptsz(Payload): dst: int; src: int; wOffset: int; hOffset: int; count: int; kind: int; stream: int
class cudaMemcpy2DAsync_ptsz(Payload): dst: int; dpitch: int; src: int; spitch: int; width: int; height: int; kind: int; stream: int
class cudaMemcpy2DToArrayAsync_ptsz(Payload): dst: int; wOffset: int; hOffset: int; src: int; spitch: int; width: int; height: int; kind: int; stream: int
class cudaMemcpy2DFromArrayAsync_ptsz(Payload): dst: int; dpitch: int; src: int; wOffset: int; hOffset: int; width: int; height: int; kind: int; stream: int
class cudaMemcpyToSymbolAsync_ptsz(Payload): symbol: int; src: int; count: int; offset: int; kind: int; stream: int
class cudaMemcpyFromSymbolAsync_ptsz(Payload): dst: int; symbol: int; count: int; offset: int; kind: int; stream: int
class cudaMemset_ptds(Payload): devPtr: int; value: int; count: int
class cudaMemset2D_ptds(Payload): devPtr: int; pitch: int; value: int; width: int; height: int
class cudaMemsetAsync_ptsz(Payload): devPtr: int; value: int; count: int; stream: int
class cudaMemset2DAsync_ptsz(Payload): devPtr: int; pitch: int; value: int; width: int; height: int; stream: int
class cudaStreamGetPriority_ptsz(Payload): hStream: int; priority: int | None
class cudaStreamGetFlags_ptsz(Payload): hStream: int; flags: int | None
class cudaStreamSynchronize_ptsz(Payload): stream: int
class cudaStreamQuery_ptsz(Payload): stream: int
class cudaStreamAttachMemAsync_ptsz(Payload): stream: int; devPtr: int; length: int; flags: int
class cudaEventRecord_ptsz(Payload): event: int; stream: int
class cudaMemset3D_ptds(Payload): pitchedDevPtr: tuple[int, ...]; value: int; extent: tuple[int, ...]
class cudaMemset3DAsync_ptsz(Payload): pitchedDevPtr: tuple[int, ...]; value: int; extent: tuple[int, ...]; stream: int
class cudaMemcpy3D_ptds(Payload): p: int
class cudaMemcpy3DAsync_ptsz(Payload): p: int; stream: int
class cudaStreamWaitEvent_ptsz(Payload): stream: int; event: int; flags: int
class cudaStreamAddCallback_ptsz(Payload): stream: int; callback: int; userData: int; flags: int
class cudaMemcpy3DPeer_ptds(Payload): p: int
class cudaMemcpy3DPeerAsync_ptsz(Payload): p: int; stream: int
class cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(Payload): numBlocks: int | None; func: int; blockSize: int; dynamicSMemSize: int; flags: int
class cudaMemPrefetchAsync(Payload): devPtr: int; count: int; location: tuple[int, ...]; flags: int; stream: int
class cudaMemPrefetchAsync_ptsz(Payload): devPtr: int; count: int; location: tuple[int, ...]; flags: int; stream: int
class cudaMemAdvise(Payload): devPtr: int; count: int; advice: int; location: tuple[int, ...]
class cudaDeviceGetP2PAttribute(Payload): value: int | None; attr: int; srcDevice: int; dstDevice: int
class cudaGraphicsEGLRegisterImage(Payload): ...
class cudaEGLStreamConsumerConnect(Payload): ...
class cudaEGLStreamConsumerDisconnect(Payload): ...
class cudaEGLStreamConsumerAcquireFrame(Payload): ...
class cudaEGLStreamConsumerReleaseFrame(Payload): ...
class cudaEGLStreamProducerConnect(Payload): ...
class cudaEGLStreamProducerDisconnect(Payload): ...
class cudaEGLStreamProducerPresentFrame(Payload): ...
class cudaEGLStreamProducerReturnFrame(Payload): ...
class cudaGraphicsResourceGetMappedEglFrame(Payload): ...
class cudaMemRangeGetAttribute(Payload): data: int; dataSize: int; attribute: int; devPtr: int; count: int
class cudaMemRangeGetAttributes(Payload): data: int | None; dataSizes: int; attributes: int; numAttributes: int; devPtr: int; count: int
class cudaEGLStreamConsumerConnectWithFlags(Payload): ...
class cudaLaunchCooperativeKernel(Payload): func: int; gridDim: dim3; blockDim: dim3; args: int; sharedMem: int; stream: int
class cudaLaunchCooperativeKernel_ptsz(Payload): func: int; gridDim: dim3; blockDim: dim3; args: int; sharedMem: int; stream: int
class cudaEventCreateFromEGLSync(Payload): ...
class cudaLaunchCooperativeKernelMultiDevice(Payload): ...
class cudaFuncSetAttribute(Payload): func: int; attr: int; value: int
class cudaImportExternalMemory(Payload): extMem_out: int | None; memHandleDesc: int
class cudaExternalMemoryGetMappedBuffer(Payload): devPtr: int | None; extMem: int; bufferDesc: int
class cudaExternalMemoryGetMappedMipmappedArray(Payload): mipmap: int | None; extMem: int; mipmapDesc: int
class cudaDestroyExternalMemory(Payload): extMem: int
class cudaImportExternalSemaphore(Payload): extSem_out: int | None; semHandleDesc: int
class cudaSignalExternalSemaphoresAsync(Payload): extSemArray: int; paramsArray: int; numExtSems: int; stream: int
class cudaSignalExternalSemaphoresAsync_ptsz(Payload): extSemArray: int; paramsArray: int; numExtSems: int; stream: int
class cudaWaitExternalSemaphoresAsync(Payload): extSemArray: int; paramsArray: int; numExtSems: int; stream: int
class cudaWaitExternalSemaphoresAsync_ptsz(Payload): extSemArray: int; paramsArray: int; numExtSems: int; stream: int
class cudaDestroyExternalSemaphore(Payload): extSem: int
class cudaLaunchHostFunc(Payload): stream: int; fn: int; userData: int
class cudaLaunchHostFunc_ptsz(Payload): stream: int; fn: int; userData: int
class cudaGraphCreate(Payload): pGraph: int | None; flags: int
class cudaGraphKernelNodeGetParams(Payload): node: int; pNodeParams: int
class cudaGraphKernelNodeSetParams(Payload): node: int; pNodeParams: int
class cudaGraphAddKernelNode(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int; pNodeParams: int
class cudaGraphAddMemcpyNode(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int; pCopyParams: int
class cudaGraphMemcpyNodeGetParams(Payload): node: int; pNodeParams: int
class cudaGraphMemcpyNodeSetParams(Payload): node: int; pNodeParams: int
class cudaGraphAddMemsetNode(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int; pMemsetParams: int
class cudaGraphMemsetNodeGetParams(Payload): node: int; pNodeParams: int
class cudaGraphMemsetNodeSetParams(Payload): node: int; pNodeParams: int
class cudaGraphAddHostNode(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int; pNodeParams: int
class cudaGraphHostNodeGetParams(Payload): node: int; pNodeParams: int
class cudaGraphAddChildGraphNode(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int; childGraph: int
class cudaGraphChildGraphNodeGetGraph(Payload): node: int; pGraph: int | None
class cudaGraphAddEmptyNode(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int
class cudaGraphClone(Payload): pGraphClone: int | None; originalGraph: int
class cudaGraphNodeFindInClone(Payload): pNode: int | None; originalNode: int; clonedGraph: int
class cudaGraphNodeGetType(Payload): node: int; pType: int | None
class cudaGraphGetRootNodes(Payload): graph: int; pRootNodes: int; pNumRootNodes: int | None
class cudaGraphNodeGetDependencies(Payload): node: int; pDependencies: int; edgeData: int; pNumDependencies: int | None
class cudaGraphNodeGetDependentNodes(Payload): node: int; pDependentNodes: int; edgeData: int; pNumDependentNodes: int | None
class cudaGraphAddDependencies(Payload): graph: int; to: int; edgeData: int; numDependencies: int
class cudaGraphRemoveDependencies(Payload): graph: int; to: int; edgeData: int; numDependencies: int
class cudaGraphDestroyNode(Payload): node: int
class cudaGraphInstantiate_v10000(Payload): ...
class cudaGraphLaunch(Payload): graphExec: int; stream: int
class cudaGraphLaunch_ptsz(Payload): graphExec: int; stream: int
class cudaGraphExecDestroy(Payload): graphExec: int
class cudaGraphDestroy(Payload): graph: int
class cudaStreamBeginCapture(Payload): stream: int; mode: int
class cudaStreamBeginCapture_ptsz(Payload): stream: int; mode: int
class cudaStreamIsCapturing(Payload): stream: int; pCaptureStatus: int | None
class cudaStreamIsCapturing_ptsz(Payload): stream: int; pCaptureStatus: int | None
class cudaStreamEndCapture(Payload): stream: int; pGraph: int | None
class cudaStreamEndCapture_ptsz(Payload): stream: int; pGraph: int | None
class cudaGraphHostNodeSetParams(Payload): node: int; pNodeParams: int
class cudaGraphGetNodes(Payload): graph: int; nodes: int; numNodes: int | None
class cudaGraphGetEdges(Payload): graph: int; to: int | None; edgeData: int; numEdges: int | None
class cudaStreamGetCaptureInfo(Payload): stream: int; captureStatus_out: int | None; id_out: int | None; graph_out: int | None; dependencies_out: int | None; edgeData_out: int | None; numDependencies_out: int | None
class cudaStreamGetCaptureInfo_ptsz(Payload): stream: int; captureStatus_out: int | None; id_out: int | None; graph_out: int | None; dependencies_out: int | None; edgeData_out: int | None; numDependencies_out: int | None
class cudaGraphExecKernelNodeSetParams(Payload): hGraphExec: int; node: int; pNodeParams: int
class cudaThreadExchangeStreamCaptureMode(Payload): mode: int | None
class cudaDeviceGetNvSciSyncAttributes(Payload): nvSciSyncAttrList: int; device: int; flags: int
class cudaOccupancyAvailableDynamicSMemPerBlock(Payload): dynamicSmemSize: int | None; func: int; numBlocks: int; blockSize: int
class cudaStreamSetFlags(Payload): ...
class cudaStreamSetFlags_ptsz(Payload): ...
class cudaGraphExecMemcpyNodeSetParams(Payload): hGraphExec: int; node: int; pNodeParams: int
class cudaGraphExecMemsetNodeSetParams(Payload): hGraphExec: int; node: int; pNodeParams: int
class cudaGraphExecHostNodeSetParams(Payload): hGraphExec: int; node: int; pNodeParams: int
class cudaGraphExecUpdate(Payload): hGraphExec: int; hGraph: int; resultInfo: int
class cudaGetFuncBySymbol(Payload): functionPtr: int | None; symbolPtr: int
class cudaCtxResetPersistingL2Cache(Payload): ...
class cudaGraphKernelNodeCopyAttributes(Payload): hDst: int; hSrc: int
class cudaGraphKernelNodeGetAttribute(Payload): hNode: int; attr: int; value_out: int
class cudaGraphKernelNodeSetAttribute(Payload): hNode: int; attr: int; value: int
class cudaStreamCopyAttributes(Payload): dstStream: int; srcStream: int
class cudaStreamCopyAttributes_ptsz(Payload): dst: int; src: int
class cudaStreamGetAttribute(Payload): stream: int; attr: int; value: int
class cudaStreamGetAttribute_ptsz(Payload): hStream: int; attr: int; value_out: int
class cudaStreamSetAttribute(Payload): stream: int; attr: int; param: int
class cudaStreamSetAttribute_ptsz(Payload): hStream: int; attr: int; value: int
class cudaDeviceGetTexture1DLinearMaxWidth(Payload): maxWidthInElements: int; fmtDesc: int; device: int
class cudaGraphUpload(Payload): graphExec: int; stream: int
class cudaGraphUpload_ptsz(Payload): graphExec: int; stream: int
class cudaGraphAddMemcpyNodeToSymbol(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int; symbol: int; src: int; count: int; offset: int; kind: int
class cudaGraphAddMemcpyNodeFromSymbol(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int; dst: int; symbol: int; count: int; offset: int; kind: int
class cudaGraphAddMemcpyNode1D(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int; dst: int; src: int; count: int; kind: int
class cudaGraphMemcpyNodeSetParamsToSymbol(Payload): node: int; symbol: int; src: int; count: int; offset: int; kind: int
class cudaGraphMemcpyNodeSetParamsFromSymbol(Payload): node: int; dst: int; symbol: int; count: int; offset: int; kind: int
class cudaGraphMemcpyNodeSetParams1D(Payload): node: int; dst: int; src: int; count: int; kind: int
class cudaGraphExecMemcpyNodeSetParamsToSymbol(Payload): hGraphExec: int; node: int; symbol: int; src: int; count: int; offset: int; kind: int
class cudaGraphExecMemcpyNodeSetParamsFromSymbol(Payload): hGraphExec: int; node: int; dst: int; symbol: int; count: int; offset: int; kind: int
class cudaGraphExecMemcpyNodeSetParams1D(Payload): hGraphExec: int; node: int; dst: int; src: int; count: int; kind: int
class cudaArrayGetSparseProperties(Payload): sparseProperties: int; array: int
class cudaMipmappedArrayGetSparseProperties(Payload): sparseProperties: int; mipmap: int
class cudaGraphExecChildGraphNodeSetParams(Payload): hGraphExec: int; node: int; childGraph: int
class cudaGraphAddEventRecordNode(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int; event: int
class cudaGraphEventRecordNodeGetEvent(Payload): node: int; event_out: int | None
class cudaGraphEventRecordNodeSetEvent(Payload): node: int; event: int
class cudaGraphAddEventWaitNode(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int; event: int
class cudaGraphEventWaitNodeGetEvent(Payload): node: int; event_out: int | None
class cudaGraphEventWaitNodeSetEvent(Payload): node: int; event: int
class cudaGraphExecEventRecordNodeSetEvent(Payload): hGraphExec: int; hNode: int; event: int
class cudaGraphExecEventWaitNodeSetEvent(Payload): hGraphExec: int; hNode: int; event: int
class cudaEventRecordWithFlags(Payload): event: int; stream: int; flags: int
class cudaEventRecordWithFlags_ptsz(Payload): event: int; stream: int; flags: int
class cudaDeviceGetDefaultMemPool(Payload): memPool: int | None; device: int
class cudaMallocAsync(Payload): devPtr: int | None; size: int; hStream: int
class cudaMallocAsync_ptsz(Payload): devPtr: int | None; size: int; hStream: int
class cudaFreeAsync(Payload): devPtr: int; hStream: int
class cudaFreeAsync_ptsz(Payload): devPtr: int; hStream: int
class cudaMemPoolTrimTo(Payload): memPool: int; minBytesToKeep: int
class cudaMemPoolSetAttribute(Payload): memPool: int; attr: int; value: int
class cudaMemPoolGetAttribute(Payload): memPool: int; attr: int; value: int
class cudaMemPoolSetAccess(Payload): memPool: int; descList: int; count: int
class cudaArrayGetPlane(Payload): pPlaneArray: int | None; hArray: int; planeIdx: int
class cudaMemPoolGetAccess(Payload): flags: int | None; memPool: int; location: int
class cudaMemPoolCreate(Payload): memPool: int | None; poolProps: int
class cudaMemPoolDestroy(Payload): memPool: int
class cudaDeviceSetMemPool(Payload): device: int; memPool: int
class cudaDeviceGetMemPool(Payload): memPool: int | None; device: int
class cudaMemPoolExportToShareableHandle(Payload): shareableHandle: int; memPool: int; handleType: int; flags: int
class cudaMemPoolImportFromShareableHandle(Payload): memPool: int | None; shareableHandle: int; handleType: int; flags: int
class cudaMemPoolExportPointer(Payload): exportData: int; ptr: int
class cudaMemPoolImportPointer(Payload): ptr: int | None; memPool: int; exportData: int
class cudaMallocFromPoolAsync(Payload): ptr: int | None; size: int; memPool: int; stream: int
class cudaMallocFromPoolAsync_ptsz(Payload): ptr: int | None; size: int; memPool: int; stream: int
class cudaSignalExternalSemaphoresAsync_v2(Payload): extSemArray: int; paramsArray: int; numExtSems: int; stream: int
class cudaSignalExternalSemaphoresAsync_v2_ptsz(Payload): extSemArray: int; paramsArray: int; numExtSems: int; stream: int
class cudaWaitExternalSemaphoresAsync_v2(Payload): extSemArray: int; paramsArray: int; numExtSems: int; stream: int
class cudaWaitExternalSemaphoresAsync_v2_ptsz(Payload): extSemArray: int; paramsArray: int; numExtSems: int; stream: int
class cudaGraphAddExternalSemaphoresSignalNode(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int; nodeParams: int
class cudaGraphExternalSemaphoresSignalNodeGetParams(Payload): hNode: int; params_out: int
class cudaGraphExternalSemaphoresSignalNodeSetParams(Payload): hNode: int; nodeParams: int
class cudaGraphAddExternalSemaphoresWaitNode(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int; nodeParams: int
class cudaGraphExternalSemaphoresWaitNodeGetParams(Payload): hNode: int; params_out: int
class cudaGraphExternalSemaphoresWaitNodeSetParams(Payload): hNode: int; nodeParams: int
class cudaGraphExecExternalSemaphoresSignalNodeSetParams(Payload): hGraphExec: int; hNode: int; nodeParams: int
class cudaGraphExecExternalSemaphoresWaitNodeSetParams(Payload): hGraphExec: int; hNode: int; nodeParams: int
class cudaDeviceFlushGPUDirectRDMAWrites(Payload): target: int; scope: int
class cudaGetDriverEntryPoint(Payload): symbol: str | None; funcPtr: int | None; flags: int; driverStatus: int | None
class cudaGetDriverEntryPoint_ptsz(Payload): symbol: str | None; funcPtr: int | None; flags: int; driverStatus: int | None
class cudaGraphDebugDotPrint(Payload): graph: int; path: str | None; flags: int
class cudaStreamGetCaptureInfo_v2(Payload): ...
class cudaStreamGetCaptureInfo_v2_ptsz(Payload): ...
class cudaStreamUpdateCaptureDependencies(Payload): stream: int; dependencies: int; dependencyData: int; numDependencies: int; flags: int
class cudaStreamUpdateCaptureDependencies_ptsz(Payload): stream: int; dependencies: int; dependencyData: int; numDependencies: int; flags: int
class cudaUserObjectCreate(Payload): object_out: int | None; ptr: int; destroy: int; initialRefcount: int; flags: int
class cudaUserObjectRetain(Payload): object: int; count: int
class cudaUserObjectRelease(Payload): object: int; count: int
class cudaGraphRetainUserObject(Payload): graph: int; object: int; count: int; flags: int
class cudaGraphReleaseUserObject(Payload): graph: int; object: int; count: int
class cudaGraphInstantiateWithFlags(Payload): pGraphExec: int | None; graph: int; flags: int
class cudaGraphAddMemAllocNode(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int; nodeParams: int
class cudaGraphMemAllocNodeGetParams(Payload): node: int; params_out: int
class cudaGraphAddMemFreeNode(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int; dptr: int
class cudaGraphMemFreeNodeGetParams(Payload): node: int; dptr_out: int
class cudaDeviceGraphMemTrim(Payload): device: int
class cudaDeviceGetGraphMemAttribute(Payload): device: int; attr: int; value: int
class cudaDeviceSetGraphMemAttribute(Payload): device: int; attr: int; value: int
class cudaGraphNodeSetEnabled(Payload): hGraphExec: int; hNode: int; isEnabled: int
class cudaGraphNodeGetEnabled(Payload): hGraphExec: int; hNode: int; isEnabled: int | None
class cudaArrayGetMemoryRequirements(Payload): memoryRequirements: int; array: int; device: int
class cudaMipmappedArrayGetMemoryRequirements(Payload): memoryRequirements: int; mipmap: int; device: int
class cudaLaunchKernelExC(Payload): config: cudaLaunchConfig_t | None; func: int; args: int
class cudaLaunchKernelExC_ptsz(Payload): config: cudaLaunchConfig_t | None; func: int; args: int
class cudaOccupancyMaxPotentialClusterSize(Payload): clusterSize: int | None; func: int; launchConfig: cudaLaunchConfig_t | None
class cudaOccupancyMaxActiveClusters(Payload): numClusters: int | None; func: int; launchConfig: cudaLaunchConfig_t | None
class cudaCreateTextureObject_v2(Payload): ...
class cudaGetTextureObjectTextureDesc_v2(Payload): ...
class cudaGraphInstantiateWithParams(Payload): pGraphExec: int | None; graph: int; instantiateParams: int
class cudaGraphInstantiateWithParams_ptsz(Payload): pGraphExec: int | None; graph: int; instantiateParams: int
class cudaGraphExecGetFlags(Payload): graphExec: int; flags: int | None
class cudaGetKernel(Payload): kernelPtr: int | None; entryFuncAddr: int
class cudaGetDeviceProperties_v2(Payload): prop: int; device: int
class cudaStreamGetId(Payload): hStream: int; streamId: int | None
class cudaStreamGetId_ptsz(Payload): hStream: int; streamId: int | None
class cudaGraphInstantiate(Payload): pGraphExec: int | None; graph: int; flags: int
class cudaInitDevice(Payload): device: int; deviceFlags: int; flags: int
class cudaGraphAddNode(Payload): pGraphNode: int | None; graph: int; pDependencies: int; dependencyData: int; numDependencies: int; nodeParams: int
class cudaGraphNodeSetParams(Payload): node: int; nodeParams: int
class cudaGraphExecNodeSetParams(Payload): graphExec: int; node: int; nodeParams: int
class cudaMemAdvise_v2(Payload): devPtr: int; count: int; advice: int; location: tuple[int, ...]
class cudaMemPrefetchAsync_v2(Payload): devPtr: int; count: int; location: tuple[int, ...]; flags: int; stream: int
class cudaMemPrefetchAsync_v2_ptsz(Payload): devPtr: int; count: int; location: tuple[int, ...]; flags: int; stream: int
class cudaFuncGetName(Payload): name: str | None; func: int
class cudaStreamBeginCaptureToGraph(Payload): stream: int; graph: int; dependencies: int; dependencyData: int; numDependencies: int; mode: int
class cudaStreamBeginCaptureToGraph_ptsz(Payload): stream: int; graph: int; dependencies: int; dependencyData: int; numDependencies: int; mode: int
class cudaGraphConditionalHandleCreate(Payload): pHandle_out: int | None; graph: int; defaultLaunchValue: int; flags: int
class cudaGraphGetEdges_v2(Payload): graph: int; to: int | None; edgeData: int; numEdges: int | None
class cudaGraphNodeGetDependencies_v2(Payload): node: int; pDependencies: int; edgeData: int; pNumDependencies: int | None
class cudaGraphNodeGetDependentNodes_v2(Payload): node: int; pDependentNodes: int; edgeData: int; pNumDependentNodes: int | None
class cudaGraphAddDependencies_v2(Payload): graph: int; to: int; edgeData: int; numDependencies: int
class cudaGraphRemoveDependencies_v2(Payload): graph: int; to: int; edgeData: int; numDependencies: int
class cudaGraphAddNode_v2(Payload): pGraphNode: int | None; graph: int; pDependencies: int; dependencyData: int; numDependencies: int; nodeParams: int
class cudaStreamGetCaptureInfo_v3(Payload): stream: int; captureStatus_out: int | None; id_out: int | None; graph_out: int | None; dependencies_out: int | None; edgeData_out: int | None; numDependencies_out: int | None
class cudaStreamGetCaptureInfo_v3_ptsz(Payload): stream: int; captureStatus_out: int | None; id_out: int | None; graph_out: int | None; dependencies_out: int | None; edgeData_out: int | None; numDependencies_out: int | None
class cudaStreamUpdateCaptureDependencies_v2(Payload): stream: int; dependencies: int; dependencyData: int; numDependencies: int; flags: int
class cudaStreamUpdateCaptureDependencies_v2_ptsz(Payload): stream: int; dependencies: int; dependencyData: int; numDependencies: int; flags: int
class cudaDeviceRegisterAsyncNotification(Payload): device: int; callbackFunc: int; userData: int; callback: int | None
class cudaDeviceUnregisterAsyncNotification(Payload): device: int; callback: int
class cudaFuncGetParamInfo(Payload): func: int; paramIndex: int; paramOffset: int | None; paramSize: int | None
class cudaGetDriverEntryPointByVersion(Payload): symbol: str | None; funcPtr: int | None; cudaVersion: int; flags: int; driverStatus: int | None
class cudaGetDriverEntryPointByVersion_ptsz(Payload): symbol: str | None; funcPtr: int | None; cudaVersion: int; flags: int; driverStatus: int | None
class cudaLibraryLoadData(Payload): library: int | None; code: int; jitOptions: int; jitOptionsValues: int; numJitOptions: int; libraryOptions: int; libraryOptionValues: int; numLibraryOptions: int
class cudaLibraryLoadFromFile(Payload): library: int | None; fileName: str | None; jitOptions: int; jitOptionsValues: int; numJitOptions: int; libraryOptions: int; libraryOptionValues: int; numLibraryOptions: int
class cudaLibraryUnload(Payload): library: int
class cudaLibraryGetKernel(Payload): pKernel: int | None; library: int; name: str | None
class cudaLibraryGetGlobal(Payload): dptr: int | None; bytes: int | None; library: int; name: str | None
class cudaLibraryGetManaged(Payload): dptr: int | None; bytes: int | None; library: int; name: str | None
class cudaLibraryGetUnifiedFunction(Payload): fptr: int | None; library: int; symbol: str | None
class cudaLibraryGetKernelCount(Payload): count: int | None; lib: int
class cudaLibraryEnumerateKernels(Payload): kernels: int; numKernels: int; lib: int
class cudaKernelSetAttributeForDevice(Payload): kernel: int; attr: int; value: int; device: int
class cudaStreamGetDevice(Payload): hStream: int; device: int | None
class cudaStreamGetDevice_ptsz(Payload): hStream: int; device: int | None
class cudaMemcpyBatchAsync(Payload): dsts: int; srcs: int; sizes: int; count: int; attrs: int; attrsIdxs: int; numAttrs: int; stream: int
class cudaMemcpyBatchAsync_ptsz(Payload): dsts: int; srcs: int; sizes: int; count: int; attrs: int; attrsIdxs: int; numAttrs: int; stream: int
class cudaMemcpy3DBatchAsync(Payload): numOps: int; opList: int; flags: int; stream: int
class cudaMemcpy3DBatchAsync_ptsz(Payload): numOps: int; opList: int; flags: int; stream: int
class cudaEventElapsedTime_v2(Payload): ms: float | None; start: int; end: int
class cuda25(Payload): ...
class cuda28(Payload): ...
class cuda30(Payload): ...
class cuda32(Payload): ...
class cuda34(Payload): ...
class cuda36(Payload): ...
class cuda41(Payload): ...
class cuda44(Payload): ...
class cuda46(Payload): ...
class cuda48(Payload): ...
class cuda50(Payload): ...
class cuda52(Payload): ...
class cuda59(Payload): ...
class cuda61(Payload): ...
class cuda63(Payload): ...
class cuda65(Payload): ...
class cuda70(Payload): ...
class cuda72(Payload): ...
class cuda74(Payload): ...
class cuda76(Payload): ...
class cuda78(Payload): ...
class cuda80(Payload): ...
class cuda82(Payload): ...
class cuda96(Payload): ...
class cuda98(Payload): ...
class cuda104(Payload): ...
class cuda131(Payload): ...
class cuda191(Payload): ...
class cuda192(Payload): ...
class cuda193(Payload): ...
class cuda195(Payload): ...
class cuda197(Payload): ...
class cuda198(Payload): ...
class cuda199(Payload): ...
class cuda200(Payload): ...
class cuda201(Payload): ...
class cuda202(Payload): ...
class cuda203(Payload): ...
class cuda204(Payload): ...
class cuda205(Payload): ...
class cuda206(Payload): ...
class cuda207(Payload): ...
class cuda208(Payload): ...
class cuda215(Payload): ...
class cuda217(Payload): ...
class cuda219(Payload): ...
class cuda221(Payload): ...
class cuda223(Payload): ...
class cuda225(Payload): ...
class cuda227(Payload): ...
class cuda228(Payload): ...
class cuda229(Payload): ...
class cuda230(Payload): ...
class cuda231(Payload): ...
class cuda232(Payload): ...
class cuda233(Payload): ...
class cuda234(Payload): ...
class cuda248(Payload): ...
class cuda271(Payload): ...
class cuda315(Payload): ...
class cuda316(Payload): ...
class cuda317(Payload): ...
class cuda375(Payload): ...
class cuda376(Payload): ...
class cuda464(Payload): ...
class cuda465(Payload): ...
class cuda469(Payload): ...
class cuda559(Payload): ...
class cuda560(Payload): ...
class cuStreamBeginCaptureToCig(Payload): hStream: int; streamCigCaptureParams: int
class cuMemPrefetchBatchAsync(Payload): dptrs: int; sizes: int; count: int; prefetchLocs: int; prefetchLocIdxs: int; numPrefetchLocs: int; flags: int; hStream: int
class cuMemPrefetchBatchAsync_ptsz(Payload): dptrs: int; sizes: int; count: int; prefetchLocs: int; prefetchLocIdxs: int; numPrefetchLocs: int; flags: int; hStream: int
class cuda786(Payload): ...
class cuda787(Payload): ...
class cuda788(Payload): ...
class cuMemDiscardBatchAsync(Payload): dptrs: int; sizes: int; count: int; flags: int; hStream: int
class cuMemDiscardBatchAsync_ptsz(Payload): dptrs: int; sizes: int; count: int; flags: int; hStream: int
class cuMemDiscardAndPrefetchBatchAsync(Payload): dptrs: int; sizes: int; count: int; prefetchLocs: int; prefetchLocIdxs: int; numPrefetchLocs: int; flags: int; hStream: int
class cuMemDiscardAndPrefetchBatchAsync_ptsz(Payload): dptrs: int; sizes: int; count: int; prefetchLocs: int; prefetchLocIdxs: int; numPrefetchLocs: int; flags: int; hStream: int
class cuda793(Payload): ...
class cuda794(Payload): ...
class cuCtxGetDevice_v2(Payload): device: int | None; ctx: int
class cuMemcpyBatchAsync_v2(Payload): dsts: int; srcs: int; sizes: int; count: int; attrs: int; attrsIdxs: int; numAttrs: int; hStream: int
class cuMemcpyBatchAsync_v2_ptsz(Payload): dsts: int; srcs: int; sizes: int; count: int; attrs: int; attrsIdxs: int; numAttrs: int; hStream: int
class cuMemcpy3DBatchAsync_v2(Payload): numOps: int; opList: int; flags: int; hStream: int
class cuMemcpy3DBatchAsync_v2_ptsz(Payload): numOps: int; opList: int; flags: int; hStream: int
class cuCtxSynchronize_v2(Payload): ctx: int
class cuMemGetDefaultMemPool(Payload): pool_out: int | None; location: int; type: int
class cuMemGetMemPool(Payload): pool: int | None; location: int; type: int
class cuMemSetMemPool(Payload): location: int; type: int; pool: int
class cuDeviceGetP2PAtomicCapabilities(Payload): capabilities: int; operations: int; count: int; srcDevice: int; dstDevice: int
class cuDeviceGetHostAtomicCapabilities(Payload): capabilities: int; operations: int; count: int; dev: int
class cuda806(Payload): ...
class cuStreamGetDevResource(Payload): hStream: int; resource: int; type: int
class cuStreamGetDevResource_ptsz(Payload): hStream: int; resource: int; type: int
class cuGraphNodeGetContainingGraph(Payload): hNode: int; phGraph: int | None
class cuGraphNodeGetLocalId(Payload): hNode: int; nodeId: int | None
class cuGraphNodeGetToolsId(Payload): hNode: int; toolsNodeId: int | None
class cuGraphGetId(Payload): hGraph: int; graphId: int | None
class cuGraphExecGetId(Payload): hGraphExec: int; graphId: int | None
class cuStreamBeginCaptureToCig_ptsz(Payload): hStream: int; streamCigCaptureParams: int
class cuStreamEndCaptureToCig(Payload): hStream: int
class cuStreamEndCaptureToCig_ptsz(Payload): hStream: int
class cuda817(Payload): ...
class cuda818(Payload): ...
class cuda819(Payload): ...
class cuMulticastBindMem_v2(Payload): mcHandle: int; dev: int; mcOffset: int; memHandle: int; memOffset: int; size: int; flags: int
class cuMulticastBindAddr_v2(Payload): mcHandle: int; dev: int; mcOffset: int; memptr: int; size: int; flags: int
class cuDevSmResourceSplit(Payload): result: int; nbGroups: int; input: int; remainder: int; flags: int; groupParams: int
class cuda823(Payload): ...
class cuda824(Payload): ...
class cuda825(Payload): ...
class cuda826(Payload): ...
class cuda827(Payload): ...
class cuda828(Payload): ...
class cuda829(Payload): ...
class cuda830(Payload): ...
class cuLaunchHostFunc_v2(Payload): hStream: int; fn: int; userData: int; syncMode: int
class cuLaunchHostFunc_v2_ptsz(Payload): hStream: int; fn: int; userData: int; syncMode: int
class cuda833(Payload): ...
class cuda834(Payload): ...
class cuFuncGetParamCount(Payload): func: int; paramCount: int | None
class cuKernelGetParamCount(Payload): kernel: int; paramCount: int | None
class cuMemcpyWithAttributesAsync(Payload): dst: int; src: int; size: int; attr: int; hStream: int
class cuMemcpyWithAttributesAsync_ptsz(Payload): dst: int; src: int; size: int; attr: int; hStream: int
class cuMemcpy3DWithAttributesAsync(Payload): op: int; flags: int; hStream: int
class cuMemcpy3DWithAttributesAsync_ptsz(Payload): op: int; flags: int; hStream: int
class cuGraphNodeGetParams(Payload): hNode: int; nodeParams: int
class cuCoredumpRegisterStartCallback(Payload): callback: int; userData: int; callbackOut: int | None
class cuCoredumpRegisterCompleteCallback(Payload): callback: int; userData: int; callbackOut: int | None
class cuCoredumpDeregisterStartCallback(Payload): callback: int
class cuCoredumpDeregisterCompleteCallback(Payload): callback: int
class cuStreamBeginRecaptureToGraph(Payload): hStream: int; mode: int; hGraph: int; callbackFunc: int; userData: int
class cuStreamBeginRecaptureToGraph_ptsz(Payload): hStream: int; mode: int; hGraph: int; callbackFunc: int; userData: int
class cuLogicalEndpointIdReserve(Payload): baseLeId: int | None; count: int
class cuLogicalEndpointIdRelease(Payload): baseLeId: int; count: int
class cuLogicalEndpointCreate(Payload): leId: int; prop: int
class cuLogicalEndpointAddDevice(Payload): leId: int; dev: int
class cuLogicalEndpointDestroy(Payload): leId: int
class cuLogicalEndpointBindAddr(Payload): leId: int; dev: int; offset: int; ptr: int; size: int; flags: int
class cuLogicalEndpointBindMem(Payload): leId: int; dev: int; offset: int; memHandle: int; memOffset: int; size: int; flags: int
class cuLogicalEndpointUnbind(Payload): leId: int; dev: int; offset: int; size: int
class cuLogicalEndpointExport(Payload): handle: int; leId: int; handleType: int
class cuLogicalEndpointImport(Payload): leId: int; handle: int; handleType: int
class cuLogicalEndpointGetLimits(Payload): bindAlignment: int | None; maxSize: int | None; prop: int
class cuLogicalEndpointQuery(Payload): leId: int; count: int; queryStatus: int | None
class cuMemGetLocationInfo(Payload): ptr: int; size: int; summaryGranularity: int; samplingGranularity: int; location_out: int
class cuCheckpointOperationComplete(Payload): handle: int
class cuda862(Payload): ...
class cuGraphAddNode_v3(Payload): phGraphNode: int | None; hGraph: int; dependencies: int; dependencyData: int; numDependencies: int; nodeParams: int
class cuGraphNodeSetParams_v2(Payload): hNode: int; nodeParams: int
class cuDeviceGetFabricClusterUuid(Payload): uuid: int; dev: int
class cuDeviceGetCliqueCount(Payload): count: int | None; dev: int
class cuDeviceGetCliqueInfo(Payload): cliqueInfo: int; count: int | None; dev: int
class cuda868(Payload): ...
class cuda869(Payload): ...
class cuda870(Payload): ...
class cuda871(Payload): ...
class cuda872(Payload): ...
class cuda873(Payload): ...
class cuda874(Payload): ...
class cuda875(Payload): ...
class cuda876(Payload): ...
class cudaGetDeviceProperties_v3020(Payload): ...
class cudaEventElapsedTime_v3020(Payload): ...
class cudaMemPrefetchAsync_v8000(Payload): ...
class cudaMemPrefetchAsync_ptsz_v8000(Payload): ...
class cudaMemAdvise_v8000(Payload): ...
class cudaSignalExternalSemaphoresAsync_v10000(Payload): ...
class cudaSignalExternalSemaphoresAsync_ptsz_v10000(Payload): ...
class cudaWaitExternalSemaphoresAsync_v10000(Payload): ...
class cudaWaitExternalSemaphoresAsync_ptsz_v10000(Payload): ...
class cudaGraphNodeGetDependencies_v10000(Payload): ...
class cudaGraphNodeGetDependentNodes_v10000(Payload): ...
class cudaGraphAddDependencies_v10000(Payload): ...
class cudaGraphRemoveDependencies_v10000(Payload): ...
class cudaGraphGetEdges_v10000(Payload): ...
class cudaStreamGetCaptureInfo_v10010(Payload): ...
class cudaStreamGetCaptureInfo_ptsz_v10010(Payload): ...
class cudaStreamUpdateCaptureDependencies_v11030(Payload): ...
class cudaStreamUpdateCaptureDependencies_ptsz_v11030(Payload): ...
class cudaGraphAddNode_v12020(Payload): ...
class cudaMemcpyBatchAsync_v12080(Payload): ...
class cudaMemcpyBatchAsync_ptsz_v12080(Payload): ...
class cudaMemcpy3DBatchAsync_v12080(Payload): ...
class cudaMemcpy3DBatchAsync_ptsz_v12080(Payload): ...
class cudaMemPrefetchBatchAsync(Payload): dptrs: int; sizes: int; count: int; prefetchLocs: int; prefetchLocIdxs: int; numPrefetchLocs: int; flags: int; stream: int
class cudaMemPrefetchBatchAsync_ptsz(Payload): dptrs: int; sizes: int; count: int; prefetchLocs: int; prefetchLocIdxs: int; numPrefetchLocs: int; flags: int; stream: int
class cudaMemDiscardBatchAsync(Payload): dptrs: int; sizes: int; count: int; flags: int; stream: int
class cudaMemDiscardBatchAsync_ptsz(Payload): dptrs: int; sizes: int; count: int; flags: int; stream: int
class cudaMemDiscardAndPrefetchBatchAsync(Payload): dptrs: int; sizes: int; count: int; prefetchLocs: int; prefetchLocIdxs: int; numPrefetchLocs: int; flags: int; stream: int
class cudaMemDiscardAndPrefetchBatchAsync_ptsz(Payload): dptrs: int; sizes: int; count: int; prefetchLocs: int; prefetchLocIdxs: int; numPrefetchLocs: int; flags: int; stream: int
class cudaGetExportTable(Payload): ppExportTable: int | None; pExportTableId: int
class __cudaRegisterFatBinary(Payload): ...
class __cudaRegisterFatBinaryEnd(Payload): ...
class __cudaUnregisterFatBinary(Payload): ...
class __cudaRegisterVar(Payload): ...
class __cudaRegisterHostVar(Payload): ...
class __cudaRegisterFunction(Payload): ...
class __cudaRegisterManagedVar(Payload): ...
class __cudaInitModule(Payload): ...
class __cudaPushCallConfiguration(Payload): ...
class __cudaPopCallConfiguration(Payload): ...
class __cudaGetKernel(Payload): ...
class __cudaLaunchKernel(Payload): ...
class __cudaLaunchKernel_ptsz(Payload): ...
class __cudaRegisterUnifiedTable(Payload): ...
class __cudaGetProcAddress(Payload): ...
class cudaLogsRegisterCallback(Payload): callbackFunc: int; userData: int; callback_out: int | None
class cudaLogsUnregisterCallback(Payload): callback: int
class cudaLogsCurrent(Payload): iterator_out: int | None; flags: int
class cudaLogsDumpToFile(Payload): iterator: int | None; pathToFile: str | None; flags: int
class cudaLogsDumpToMemory(Payload): iterator: int | None; buffer: int; size: int | None; flags: int
class cudaMemGetDefaultMemPool(Payload): memPool: int | None; location: int; type: int
class cudaMemGetMemPool(Payload): memPool: int | None; location: int; type: int
class cudaMemSetMemPool(Payload): location: int; type: int; memPool: int
class cudaDeviceGetHostAtomicCapabilities(Payload): capabilities: int; operations: int; count: int; device: int
class cudaDeviceGetP2PAtomicCapabilities(Payload): capabilities: int; operations: int; count: int; srcDevice: int; dstDevice: int
class cudaDeviceGetDevResource(Payload): device: int; resource: int; type: int
class cudaDevSmResourceSplitByCount(Payload): result: int; nbGroups: int; input: int; remaining: int; flags: int; minCount: int
class cudaDevResourceGenerateDesc(Payload): phDesc: int | None; resources: int; nbResources: int
class cudaGreenCtxCreate(Payload): phCtx: int | None; desc: int; device: int; flags: int
class cudaExecutionCtxDestroy(Payload): ctx: int
class cudaExecutionCtxGetDevResource(Payload): ctx: int; resource: int; type: int
class cudaExecutionCtxGetDevice(Payload): device: int | None; ctx: int
class cudaExecutionCtxGetId(Payload): ctx: int; ctxId: int | None
class cuda531(Payload): ...
class cuda532(Payload): ...
class cudaExecutionCtxStreamCreate(Payload): phStream: int | None; ctx: int; flags: int; priority: int
class cudaExecutionCtxSynchronize(Payload): ctx: int
class cudaGraphConditionalHandleCreate_v2(Payload): pHandle_out: int | None; graph: int; ctx: int; defaultLaunchValue: int; flags: int
class cudaStreamGetDevResource(Payload): hStream: int; resource: int; type: int
class cudaStreamGetDevResource_ptsz(Payload): hStream: int; resource: int; type: int
class cudaGraphNodeGetContainingGraph(Payload): hNode: int; phGraph: int | None
class cudaGraphNodeGetLocalId(Payload): hNode: int; nodeId: int | None
class cudaGraphNodeGetToolsId(Payload): hNode: int; toolsNodeId: int | None
class cudaGraphGetId(Payload): hGraph: int; graphID: int | None
class cudaGraphExecGetId(Payload): hGraphExec: int; graphID: int | None
class cudaExecutionCtxRecordEvent(Payload): ctx: int; event: int
class cudaExecutionCtxWaitEvent(Payload): ctx: int; event: int
class cuda545(Payload): ...
class cuda546(Payload): ...
class cuda547(Payload): ...
class cudaDeviceGetExecutionCtx(Payload): ctx: int | None; device: int
class cudaDevSmResourceSplit(Payload): result: int; nbGroups: int; input: int; remainder: int; flags: int; groupParams: int
class cudaLaunchHostFunc_v2(Payload): stream: int; fn: int; userData: int; syncMode: int
class cudaLaunchHostFunc_v2_ptsz(Payload): stream: int; fn: int; userData: int; syncMode: int
class cudaFuncGetParamCount(Payload): func: int; paramCount: int | None
class cuda553(Payload): ...
class cudaMemcpyWithAttributesAsync(Payload): dst: int; src: int; size: int; attr: int; stream: int
class cudaMemcpyWithAttributesAsync_ptsz(Payload): dst: int; src: int; size: int; attr: int; stream: int
class cudaMemcpy3DWithAttributesAsync(Payload): op: int; flags: int; stream: int
class cudaMemcpy3DWithAttributesAsync_ptsz(Payload): op: int; flags: int; stream: int
class cudaGraphNodeGetParams(Payload): node: int; nodeParams: int
class cuda561(Payload): ...
class cudaStreamBeginRecaptureToGraph(Payload): stream: int; mode: int; graph: int; callbackData: int
class cudaStreamBeginRecaptureToGraph_ptsz(Payload): stream: int; mode: int; graph: int; callbackData: int
class cuda564(Payload): ...
class cudaMemGetLocationInfo(Payload): devPtr: int; size: int; summaryGranularity: int; samplingGranularity: int; location_out: int
class cuda566(Payload): ...
