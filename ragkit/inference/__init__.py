"""Runs BERT- and RoBERTa-family checkpoints on the CPU, as fused ONNX Runtime graphs."""
