"""Matrix products on GPUs and CPUs, with the same bits on any ranks. See docs/languages.md."""

from .context import Context, Error, Status
from .matrices import BlockCyclic, ColumnBlocks, DeviceArray

__all__ = ["BlockCyclic", "ColumnBlocks", "Context", "DeviceArray", "Error", "Status"]
