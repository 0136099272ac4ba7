"""Splitters: each says where it likes to cut, and `packing` does the cutting."""
