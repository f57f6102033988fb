"""The program whose trace is in trace.png: pyopencl, with NVTX ranges."""

import numpy as np
import nvtx
import pyopencl as cl

SOURCE = """
kernel void blur(global const float *x, global float *y) {
    size_t i = get_global_id(0), n = get_global_size(0);
    y[i] = (x[(i + n - 1) % n] + x[i] + x[(i + 1) % n]) / 3;
}

kernel void tone_map(global const float *y, global float *x) {
    size_t i = get_global_id(0);
    x[i] = y[i] / sqrt(1 + y[i] * y[i]);
}
"""

context = cl.create_some_context(interactive=False)
transfers, compute = cl.CommandQueue(context), cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build()
blur, tone_map = program.blur, program.tone_map
host = np.ones(1 << 20, np.float32)
x, y = (cl.Buffer(context, cl.mem_flags.READ_WRITE, host.nbytes) for _ in range(2))

for frame in range(8):
    with nvtx.annotate(f"frame {frame}"):
        with nvtx.annotate("upload"):
            cl.enqueue_copy(transfers, x, host)
        with nvtx.annotate("filter"):
            blur(compute, host.shape, None, x, y)
            tone_map(compute, host.shape, None, y, x)
            compute.finish()
        with nvtx.annotate("download"):
            cl.enqueue_copy(transfers, host, x)

x.release()
y.release()
