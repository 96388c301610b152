"""External Data Loading: the engine, and the API for extending it.

The names are listed in `__init__.pyi`. They load on first use, since Django imports this package before any
model can be imported.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
