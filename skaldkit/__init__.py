"""Turn footage and a script into a coherent edited video.

Names load on first use, so that importing the package is instant. __init__.pyi lists them.
"""

import os

import lazy_loader

# ONNX Runtime, which runs the encoders and the voices, would report to Microsoft. It reads this as it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# Hugging Face's client cannot connect if it is told to wait for longer than poll() can, which is 24 days.
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT") or 0) > 2_000_000:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "2000000"

__version__ = "0.4.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
