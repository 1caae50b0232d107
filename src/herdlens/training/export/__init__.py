"""From a PyTorch network to a model file: decision rules, quantisation, the ONNX graph."""
