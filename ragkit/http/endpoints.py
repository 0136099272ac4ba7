"""Each provider's URL and key come from arguments or from the environment."""

import ipaddress
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ragkit.core.errors import ConfigError

_OPENAI = "https://api.openai.com/v1"
_ANTHROPIC = "https://api.anthropic.com"


@dataclass(frozen=True)
class Endpoint:
    """This is a provider's server. The hints end the errors for a key, a server and a model."""

    url: str = field(repr=False)
    key: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    key_hint: str
    down_hint: str
    model_hint: str = "Check the model's name, and the base URL"

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def display_url(self) -> str:
        """This is the URL without its password and its query, which may hold a key."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def url_for(self, path: str) -> str:
        """Append `path` to the base URL. A path that begins with `../` replaces `/v1`."""
        parts = urlsplit(self.url)
        base = parts.path.rstrip("/")
        if path.startswith("../"):
            base, path = base.removesuffix("/v1"), path.removeprefix("../")
        return parts._replace(path=f"{base}/{path}").geturl()

    def redact(self, text: str) -> str:
        """Remove the secrets from a text, since a server may echo the key in an error."""
        parts = urlsplit(self.url)
        in_query = [field.partition("=")[2] for field in parts.query.split("&")]
        for secret in (self.key, parts.password or "", *in_query):
            if len(secret) >= 6:  # a placeholder such as "x" would blot out ordinary words
                text = text.replace(secret, "***")
        return text


def openai_endpoint(base_url: str | None, api_key: str | None) -> Endpoint:
    url = _validate_url(base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI)
    key = _resolve_key(api_key, "OPENAI_API_KEY", required=url == _OPENAI)
    return Endpoint(
        url,
        key,
        {"Authorization": f"Bearer {key}"} if key else {},
        key_hint="Check OPENAI_API_KEY or api_key=",
        down_hint="Check that it is running, and OPENAI_BASE_URL or base_url=",
        model_hint="Check the model's name, and the base URL, which most often ends in /v1",
    )


def anthropic_endpoint(base_url: str | None, api_key: str | None, version: str) -> Endpoint:
    url = _validate_url(base_url or os.environ.get("ANTHROPIC_BASE_URL") or _ANTHROPIC)
    key = _resolve_key(api_key, "ANTHROPIC_API_KEY", required=url == _ANTHROPIC)
    return Endpoint(
        url,
        key,
        {"anthropic-version": version} | ({"x-api-key": key} if key else {}),
        key_hint="Check ANTHROPIC_API_KEY or api_key=",
        down_hint="Check that it is running, and ANTHROPIC_BASE_URL or base_url=",
    )


def ollama_endpoint(base_url: str | None, api_key: str | None, model: str) -> Endpoint:
    key = _resolve_key(api_key, "OLLAMA_API_KEY", required=False)
    return Endpoint(
        _ollama_url(base_url or os.environ.get("OLLAMA_HOST", "")),
        key,
        {"Authorization": f"Bearer {key}"} if key else {},
        key_hint="Check OLLAMA_API_KEY or api_key=",
        down_hint="Start it with `ollama serve`, or check OLLAMA_HOST or base_url=",
        model_hint=f"Fetch it with `ollama pull {model}`",
    )


def _ollama_url(given: str) -> str:
    """Parse OLLAMA_HOST by Ollama's rules: the port is 11434 only if no scheme is given."""
    given = given.strip().strip("\"'")
    given = "[::]" if given == "::" else given
    scheme, _, rest = given.rpartition("://")
    if not rest or rest.startswith(":"):
        rest = f"127.0.0.1{rest}"
    parts = urlsplit(_validate_url(f"{scheme or 'http'}://{rest}"))
    netloc = parts.netloc if scheme or parts.port else f"{parts.netloc}:11434"
    if parts.hostname in ("0.0.0.0", "::"):  # where a server listens is no address to call
        netloc = netloc.replace("0.0.0.0", "127.0.0.1").replace("[::]", "[::1]")
    return parts._replace(netloc=netloc).geturl()


def _validate_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.strip().rstrip("/")
    except ValueError:
        pass
    display_url = url.rpartition("@")[2].partition("?")[0]
    raise ConfigError(f"A base URL is like http://localhost:8000/v1, and {display_url!r} is not.")


def _resolve_key(given: str | None, variable: str, *, required: bool) -> str:
    key = (os.environ.get(variable, "") if given is None else given).strip()
    if required and not key:
        raise ConfigError(f"This model needs a key. Set {variable}, or pass api_key=.")
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"The key has a line break or a stray character. Check {variable}.")
    return key
