"""This package runs a small language model in the process, on ONNX Runtime."""
