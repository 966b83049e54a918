"""The trained model: trees as flat arrays, prediction, SHAP and the file format."""

import lazy_loader

# The stub beside this file lists what the app may import. Each name loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
