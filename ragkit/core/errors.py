"""These are the errors that ragkit raises on purpose. A message names cause and remedy."""


class RagkitError(Exception):
    """This is the base class of all of ragkit's errors."""


class ConfigError(RagkitError):
    """An argument or setting is wrong, or an extra is not installed."""


class LoadError(RagkitError):
    """A file or folder cannot be read."""


class StoreError(RagkitError):
    """An index cannot be opened or written, or lacks what was asked for."""


class ModelError(RagkitError):
    """A model cannot be fetched, loaded or run."""


class ParseError(RagkitError):
    """A model's reply is not in the form that was asked for. `text` is that reply."""

    def __init__(self, message: str, text: str = "") -> None:
        super().__init__(message)
        self.text = text


class LimitError(RagkitError):
    """An input is past one of the documented limits."""


class ContextWindowError(LimitError, ModelError):
    """A prompt is too long for its model. A chain that catches this retries with less context."""


def require_seconds(name: str, value: object) -> None:
    """Raise a ConfigError unless the argument `name` is a positive number of seconds."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
        raise ConfigError(f"{name} must be a number of seconds above 0, not {value!r}.")


def require_count(name: str, value: object, *, least: int = 1) -> None:
    """Raise a ConfigError unless the argument `name` is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise ConfigError(f"{name} must be a whole number of at least {least}, not {value!r}.")
