"""An ordinary pyopencl program. It knows nothing of switchboard."""

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
saxpy = cl.Program(context, SOURCE).build().saxpy
host = np.ones(1024, np.float32)
flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
x, y = (cl.Buffer(context, flags, hostbuf=host) for _ in range(2))

for step in range(1, 7):
    saxpy(queue, host.shape, (64,), np.float32(2), x, y)
    cl.enqueue_copy(queue, host, y)
    print(f"step {step}: y = {host[0]}")

x.release()
y.release()
