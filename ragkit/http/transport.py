"""Every HTTP client is made here, so that each works behind a company's proxy."""

import functools
import os
from typing import TYPE_CHECKING, Any

from ragkit.core.errors import ConfigError

if TYPE_CHECKING:
    import ssl

    import httpx

CERTIFICATE_HINT = (
    "If a company's proxy inspects TLS, add its certificate to the system's store, or name its "
    "file in SSL_CERT_FILE"
)


def make_client(*, is_loopback: bool, **options: Any) -> "httpx.Client":
    """Return a client that uses the environment's proxy, unless the server is on this machine."""
    import httpx

    # With either variable set, httpx trusts exactly what that names.
    is_named = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    try:
        if is_named:
            options["verify"] = httpx.create_ssl_context()
        options.setdefault("verify", _system_certificates())
        return httpx.Client(trust_env=not is_loopback, **options)
    except (ValueError, OSError) as error:
        raise ConfigError(
            f"The network's settings cannot be used ({type(error).__name__}). Check HTTPS_PROXY, "
            "HTTP_PROXY and ALL_PROXY, which take http:// or socks5:// URLs, and SSL_CERT_FILE."
        ) from None  # The cause may quote the proxy's password.


def is_certificate_error(error: BaseException | None) -> bool:
    import ssl

    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


@functools.cache
def _system_certificates() -> "ssl.SSLContext":
    """Trust what the operating system does, and certifi's roots for a system that has none."""
    import ssl

    import certifi
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(certifi.where())
    return context
