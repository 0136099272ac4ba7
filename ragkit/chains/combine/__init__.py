"""The combine chains answer from many passages: stuff, map-reduce, refine and map-rerank."""
