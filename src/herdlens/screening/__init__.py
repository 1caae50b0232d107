"""From a photo to a `Screening`, with ONNX Runtime, NumPy and Pillow alone."""

import os

# ONNX Runtime keeps a device id and uploads usage events, unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
