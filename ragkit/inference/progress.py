"""How far the work is that a model needs once, before its first use. A server shows it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

Stage = Literal["downloading", "quantizing"]


@dataclass(eq=False)
class Preparation:
    """A model on its way. A download counts bytes, and quantizing counts layers."""

    model: str
    stage: Stage
    done: int = 0
    total: int = 0


under_way: list[Preparation] = []


@contextmanager
def preparing(model: str, stage: Stage, total: int = 0) -> Iterator[Preparation]:
    """List a stage of a model's preparation while it lasts, or join it if it is listed."""
    if listed := [it for it in under_way if (it.model, it.stage) == (model, stage)]:
        yield listed[0]
        return
    under_way.append(preparation := Preparation(model, stage, total=total))
    try:
        yield preparation
    finally:
        under_way.remove(preparation)
