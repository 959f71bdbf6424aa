"""Turn footage and a script into a coherent edited video.

Names load on first use, so that importing the package is instant. __init__.pyi lists them.
"""

import os

import lazy_loader

# ONNX Runtime, which runs the encoders and the voices, would report to Microsoft. It reads this as it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.4.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
