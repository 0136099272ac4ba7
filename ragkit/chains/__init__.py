"""From passages to an answer."""

from ragkit.chains.readers import OnnxReader, Reader, Span

__all__ = ["OnnxReader", "Reader", "Span"]
