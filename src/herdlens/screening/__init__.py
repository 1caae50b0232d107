"""From a photo to a `Screening`, with ONNX Runtime, NumPy and Pillow alone."""
