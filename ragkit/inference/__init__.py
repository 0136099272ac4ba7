"""Run encoders and small language models on the CPU, as fused ONNX Runtime graphs."""
