"""What a card can run, and checks of the CUDA stacks that need no card."""

from tfrepro.envs.gpu_code import Support
from tfrepro.gpu.kernels import read_kernels
from tfrepro.gpu.ptxas import time_ptx_compilation

__all__ = ["Support", "read_kernels", "time_ptx_compilation"]
