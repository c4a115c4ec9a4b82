"""Times the kernels of the calling process. The interface is that of the cupti_profiler project."""

from warpglass._tracer import ActivityTracer, KernelRecord

__all__ = ["ActivityTracer", "KernelRecord"]
