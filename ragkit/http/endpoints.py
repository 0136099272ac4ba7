"""Where each provider's server is and what lets us in, from arguments or the environment."""

import ipaddress
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ragkit.core.errors import ConfigError

_OPENAI = "https://api.openai.com/v1"
_ANTHROPIC = "https://api.anthropic.com"


@dataclass(frozen=True)
class Address:
    """The three hints end the error messages for a wrong key, no server and an unknown model."""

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
    def shown(self) -> str:
        """The URL without a password or a query, which may hold a key."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def joined(self, path: str) -> str:
        """`path` goes after the base URL. If it begins with `../`, it goes in place of `/v1`."""
        parts = urlsplit(self.url)
        base = parts.path.rstrip("/")
        if path.startswith("../"):
            base, path = base.removesuffix("/v1"), path.removeprefix("../")
        return parts._replace(path=f"{base}/{path}").geturl()

    def redacted(self, text: str) -> str:
        """A server may echo the key in its complaint."""
        parts = urlsplit(self.url)
        in_query = [field.partition("=")[2] for field in parts.query.split("&")]
        for secret in (self.key, parts.password or "", *in_query):
            if len(secret) >= 6:  # a placeholder such as "x" would blot out ordinary words
                text = text.replace(secret, "***")
        return text


def openai_address(base_url: str | None, api_key: str | None) -> Address:
    url = _checked(base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI)
    key = _key(api_key, "OPENAI_API_KEY", required=url == _OPENAI)
    return Address(
        url,
        key,
        {"Authorization": f"Bearer {key}"} if key else {},
        key_hint="Check OPENAI_API_KEY or api_key=",
        down_hint="Check that it is running, and OPENAI_BASE_URL or base_url=",
        model_hint="Check the model's name, and the base URL, which most often ends in /v1",
    )


def anthropic_address(base_url: str | None, api_key: str | None, version: str) -> Address:
    url = _checked(base_url or os.environ.get("ANTHROPIC_BASE_URL") or _ANTHROPIC)
    key = _key(api_key, "ANTHROPIC_API_KEY", required=url == _ANTHROPIC)
    return Address(
        url,
        key,
        {"anthropic-version": version} | ({"x-api-key": key} if key else {}),
        key_hint="Check ANTHROPIC_API_KEY or api_key=",
        down_hint="Check that it is running, and ANTHROPIC_BASE_URL or base_url=",
    )


def ollama_address(base_url: str | None, api_key: str | None, model: str) -> Address:
    key = _key(api_key, "OLLAMA_API_KEY", required=False)
    return Address(
        _ollama_url(base_url or os.environ.get("OLLAMA_HOST", "")),
        key,
        {"Authorization": f"Bearer {key}"} if key else {},
        key_hint="Check OLLAMA_API_KEY or api_key=",
        down_hint="Start it with `ollama serve`, or check OLLAMA_HOST or base_url=",
        model_hint=f"Fetch it with `ollama pull {model}`",
    )


def _ollama_url(given: str) -> str:
    """By Ollama's own rules: the port is 11434 only where no scheme is given."""
    given = given.strip().strip("\"'")
    given = "[::]" if given == "::" else given
    scheme, _, rest = given.rpartition("://")
    if not rest or rest.startswith(":"):
        rest = f"127.0.0.1{rest}"
    parts = urlsplit(_checked(f"{scheme or 'http'}://{rest}"))
    netloc = parts.netloc if scheme or parts.port else f"{parts.netloc}:11434"
    if parts.hostname in ("0.0.0.0", "::"):  # where a server listens is no address to call
        netloc = netloc.replace("0.0.0.0", "127.0.0.1").replace("[::]", "[::1]")
    return parts._replace(netloc=netloc).geturl()


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.strip().rstrip("/")
    except ValueError:
        pass
    shown = url.rpartition("@")[2].partition("?")[0]
    raise ConfigError(f"A base URL is like http://localhost:8000/v1, and {shown!r} is not.")


def _key(given: str | None, variable: str, *, required: bool) -> str:
    key = (os.environ.get(variable, "") if given is None else given).strip()
    if required and not key:
        raise ConfigError(f"This model needs a key. Set {variable}, or pass api_key=.")
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"The key has a line break or a stray character. Check {variable}.")
    return key
