"""Give back the heap that a model's unused kernels take. Another model always comes with a reset."""

import sys

import boltear_core
from boltear_core import features


def forget_unused_kernels(tables: features.Tables) -> None:
    """Call it once the detector has its buffers. Only MicroPython keeps machine code on its heap."""
    if sys.implementation.name != "micropython":
        return
    for name in (() if tables.modes else ("context",)) + (
        () if tables.order else ("cues", "impacts", "resonances")
    ):
        module = sys.modules.pop("boltear_core." + name, None)
        for holder in boltear_core, features:
            for key in dir(holder):
                value = getattr(holder, key)
                if module and (value is module or (callable(value) and value is getattr(module, key, None))):
                    setattr(holder, key, None)
