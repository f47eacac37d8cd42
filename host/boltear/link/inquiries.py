"""Now in boltear.link.client."""

from boltear.link.client import bench, status

__all__ = ["bench", "status"]
