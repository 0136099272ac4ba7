"""Reaches a model on a server, for the language models and the embedders alike."""
