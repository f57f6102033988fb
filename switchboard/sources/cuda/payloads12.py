"""Written by cython_ext/sources/generate_payloads.py from the functions whose arguments were different in CUDA 12. Do not edit."""

# ruff: noqa
# fmt: off
from .._payload import Payload
from ._function_payloads import CUDA_LAUNCH_PARAMS
class cuDevSmResourceSplitByCount(Payload): result: int; nbGroups: int; input: int; remaining: int; useFlags: int; minCount: int
class cuGreenCtxGetId(Payload): ...
class cudaSetDoubleForDevice(Payload): d: float | None
class cudaSetDoubleForHost(Payload): d: float | None
class cudaThreadGetLimit(Payload): pValue: int | None; limit: int
class cudaThreadSetLimit(Payload): limit: int; value: int
class cudaThreadSetCacheConfig(Payload): cacheConfig: int
class cudaThreadGetCacheConfig(Payload): pCacheConfig: int | None
class cudaMemPrefetchAsync(Payload): devPtr: int; count: int; dstDevice: int; stream: int
class cudaMemPrefetchAsync_ptsz(Payload): devPtr: int; count: int; dstDevice: int; stream: int
class cudaMemAdvise(Payload): devPtr: int; count: int; advice: int; device: int
class cudaLaunchCooperativeKernelMultiDevice(Payload): launchParamsList: int; numDevices: int; flags: int
class cudaGraphNodeGetDependencies(Payload): node: int; pDependencies: int; pNumDependencies: int | None
class cudaGraphNodeGetDependentNodes(Payload): node: int; pDependentNodes: int; pNumDependentNodes: int | None
class cudaGraphAddDependencies(Payload): graph: int; to: int; numDependencies: int
class cudaGraphRemoveDependencies(Payload): graph: int; to: int; numDependencies: int
class cudaGraphGetEdges(Payload): graph: int; to: int | None; numEdges: int | None
class cudaStreamGetCaptureInfo(Payload): stream: int; captureStatus_out: int | None; id_out: int | None
class cudaStreamGetCaptureInfo_ptsz(Payload): stream: int; captureStatus_out: int | None; id_out: int | None
class cudaGraphKernelNodeCopyAttributes(Payload): hSrc: int; hDst: int
class cudaStreamGetCaptureInfo_v2(Payload): stream: int; captureStatus_out: int | None; id_out: int | None; graph_out: int | None; dependencies_out: int | None; numDependencies_out: int | None
class cudaStreamGetCaptureInfo_v2_ptsz(Payload): stream: int; captureStatus_out: int | None; id_out: int | None; graph_out: int | None; dependencies_out: int | None; numDependencies_out: int | None
class cudaStreamUpdateCaptureDependencies(Payload): stream: int; dependencies: int; numDependencies: int; flags: int
class cudaStreamUpdateCaptureDependencies_ptsz(Payload): stream: int; dependencies: int; numDependencies: int; flags: int
class cudaGraphAddNode(Payload): pGraphNode: int | None; graph: int; pDependencies: int; numDependencies: int; nodeParams: int
class cudaMemcpyBatchAsync(Payload): dsts: int; srcs: int; sizes: int; count: int; attrs: int; attrsIdxs: int; numAttrs: int; failIdx: int | None; stream: int
class cudaMemcpyBatchAsync_ptsz(Payload): dsts: int; srcs: int; sizes: int; count: int; attrs: int; attrsIdxs: int; numAttrs: int; failIdx: int | None; stream: int
class cudaMemcpy3DBatchAsync(Payload): numOps: int; opList: int; failIdx: int | None; flags: int; stream: int
class cudaMemcpy3DBatchAsync_ptsz(Payload): numOps: int; opList: int; failIdx: int | None; flags: int; stream: int
