"""Ends a streamed text at a stop sequence, for every provider alike. Not all servers do."""

from collections.abc import Sequence


class StopFilter:
    def __init__(self, stops: Sequence[str]) -> None:
        self._stops = stops
        self.held = ""  # what may yet turn out to begin a stop sequence
        self.stopped = False

    def feed(self, piece: str) -> str:
        """The text that is now known to come before any stop sequence."""
        if not self._stops:
            return piece
        text = self.held + piece
        if places := [place for stop in self._stops if (place := text.find(stop)) >= 0]:
            self.held, self.stopped = "", True
            return text[: min(places)]
        tails = range(max(len(text) - max(map(len, self._stops)), 0), len(text) + 1)
        safe = next(at for at in tails if any(stop.startswith(text[at:]) for stop in self._stops))
        self.held = text[safe:]
        return text[:safe]
