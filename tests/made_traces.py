"""A constructed PyTorch training loop, in which faults can be planted."""

import random

from made import Trace

AUTOGRAD_THREAD = 101
# How PyTorch's profiler shows what the host does in each fault: a category and a name.
PAUSES = {
    "gc": ("python_function", "<built-in function collect>"),
    "compile": ("user_annotation", "_compile.compile_inner (dynamo_timed)"),
    "checkpoint": ("python_function", "torch/serialization.py(920): save"),
    "allocator": ("cuda_runtime", "cudaMalloc"),
    "host": ("user_annotation", "log_metrics"),
}


class Loop(Trace):
    """Keeps the host's clock, and the time at which the GPU's queue ends."""

    def __init__(self, seed):
        super().__init__()
        self.host = self.gpu = self.sequence = 0
        self.luck = random.Random(seed)

    def spend(self, cat, name, duration):
        self.add(cat, name, self.host, duration)
        self.host += duration

    def operator(self, name, duration, thread=100, sequence=None):
        numbered = {} if sequence is None else {"Sequence number": sequence}
        self.add("cpu_op", name, self.host, 10, tid=thread, **numbered)
        start = max(self.gpu, self.host + 5)
        self.kernel(f"kernel_of_{name}", start, duration, launched=self.host + 2)
        self.events[-2]["tid"] = thread
        self.host, self.gpu = self.host + 12 + self.luck.randrange(3), start + duration

    def within(self, cat, name, begin):
        self.add(cat, name, begin, self.host - begin)

    def forward(self, module, operator, duration):
        begin = self.host
        self.host += 1
        self.sequence += 1
        self.operator(operator, duration, sequence=self.sequence)
        self.within("python_function", f"nn.Module: {module}", begin)
        return self.sequence

    def wait_for_gpu(self, cat, name):
        self.spend(cat, name, max(self.gpu - self.host, 0) + 3)


def training_trace(path, steps=8, seed=0, loader_us=100, linear_us=400, pause=None, items=0):
    """`pause` is a key of PAUSES, for which the host stops for 3 ms in each step."""
    loop = Loop(seed)
    for number in range(steps):
        begin = loop.host
        loop.host += 1
        loop.spend("user_annotation", "enumerate(DataLoader)#_Iter.__next__", loader_us)
        if pause:
            loop.spend(*PAUSES[pause], 3000)
        encoding = loop.host
        linears = [loop.forward(f"Linear_{i}", "aten::addmm", linear_us) for i in range(2)]
        loop.within("user_annotation", "encode", encoding)
        for _ in range(items):
            loop.wait_for_gpu("cpu_op", "aten::item")
            loop.host += 60
            loop.operator("aten::sum", 1)
        norm = loop.forward("LayerNorm_0", "aten::native_layer_norm", 100)
        loop.operator("NativeLayerNormBackward0", 150, AUTOGRAD_THREAD, norm)
        for sequence in reversed(linears):
            loop.operator("AddmmBackward0", 2 * linear_us, AUTOGRAD_THREAD, sequence)
        updating = loop.host
        loop.operator("aten::_foreach_add_", 200)
        loop.within("user_annotation", "Optimizer.step#SGD.step", updating)
        loop.wait_for_gpu("cuda_runtime", "cudaDeviceSynchronize")
        loop.step(number, begin, loop.host - begin)
    return loop.save(path)
