"""Every error that ragkit raises on purpose. A message names the cause and the remedy."""


class RagkitError(Exception):
    """The parent of all of ragkit's errors."""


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
    """A prompt is too long for its model. A chain that meets this packs less, and tries again."""


def require_seconds(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
        raise ConfigError(f"{name} must be a number of seconds above 0, not {value!r}.")


def require_count(name: str, value: object, *, least: int = 1) -> None:
    """Refuse an argument that is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise ConfigError(f"{name} must be a whole number of at least {least}, not {value!r}.")
