"""Find loose bolts in steel structures by sound.

The public API is listed in __init__.pyi. Each name loads on first use, so that commands start quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
