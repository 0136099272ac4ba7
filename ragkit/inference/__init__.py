"""This package runs BERT and RoBERTa models on the CPU, as fused ONNX Runtime graphs."""
