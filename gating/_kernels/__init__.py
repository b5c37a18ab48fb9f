"""The compiled core. Kernels allocate nothing: callers hand them a `Core` and every output array."""

from gating._kernels.compile import is_cold

__all__ = ["is_cold"]
