"""Cross-validation, and the search for the settings that score best."""

import lazy_loader

# The stub beside this file lists what the app may import. Each name loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
