"""This module joins a Ray cluster for one sync, or starts one that stays on this machine.

Ray has no settings for some of that, so these private names of Ray's are used. They are why
pyproject.toml caps Ray's version. Check each before raising the cap:

- `ray._private.ray_constants.ENABLE_RAY_CLUSTER` and `NUM_REDIS_GET_RETRIES`
- `ray._private.node.Node.start_api_server`
- the `_client_job` argument of `ray.job_config.JobConfig`
"""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import ray
from ray._private import node, ray_constants

from ragkit.core.errors import ConfigError

_CONNECT_TIMEOUT_SECONDS = 10
_LOCAL_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this keeps Ray to loopback.
    "RAY_USAGE_STATS_ENABLED": "0",
}

_lock = threading.RLock()  # A process has one Ray, so a sync that starts it has it to itself.


@contextmanager
def connect(address: str, threads: int) -> Iterator[None]:
    """Stay connected to the cluster within the block.

    A Ray that the caller has already initialised is used, and left running.
    """
    endpoint = _parse_address(address)
    with ExitStack() as stack:
        stack.enter_context(_lock)
        if ray.is_initialized():
            stack.close()
            _require_same_cluster(address, endpoint)
        else:
            if endpoint:
                _require_listener(address, endpoint)
            stack.enter_context(_preserve_sigterm_handler())
            stack.callback(ray.shutdown)
            _initialise(address, threads)
        yield


def _initialise(address: str, threads: int) -> None:
    """Call `ray.init` with ragkit's safeguards, and turn any failure into a ConfigError."""
    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        with ExitStack() as stack:
            # Otherwise Ray finds its address by a route to 8.8.8.8, and listens on all interfaces.
            stack.enter_context(_patch_attribute(ray_constants, "ENABLE_RAY_CLUSTER", False))
            if address == "local":
                options |= stack.enter_context(_isolate_local_cluster(threads))
            else:
                # If what listens there is not Ray, try once, not twenty times for 40 seconds each.
                stack.enter_context(_patch_attribute(ray_constants, "NUM_REDIS_GET_RETRIES", 1))
            # The workers of any job but a client's import modules from the current folder, which
            # may hold a stranger's files.
            ray.init(address, job_config=ray.job_config.JobConfig(_client_job=True), **options)
    except Exception as error:
        message = (
            f"Ray {ray.__version__} cannot be started for {address!r} "
            f"({type(error).__name__}: {error})."
        )
        if address != "local":
            message += " Give the head's address, on one of the cluster's machines."
        raise ConfigError(message) from error


@contextmanager
def _isolate_local_cluster(threads: int) -> Iterator[dict[str, Any]]:
    """Yield the options for a local cluster, while Ray is kept from reaching other machines.

    Even with no dashboard and no usage statistics, Ray starts the dashboard's process, which asks
    the metadata servers of three clouds where it is. No setting stops that. Nothing here needs it.
    """
    imports = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    with (
        _patch_environment(_LOCAL_ENVIRONMENT | imports),
        _patch_attribute(node.Node, "start_api_server", lambda *arguments, **options: None),
    ):
        # A TPU would be looked up in Google's metadata server.
        yield {"num_cpus": threads, "include_dashboard": False, "resources": {"TPU": 0}}


def _parse_address(address: str) -> tuple[str, int] | None:
    """Return the host and port of an address, or None for `local` and `auto`."""
    if address in ("local", "auto"):
        return None
    with suppress(ValueError):
        parts = urlsplit(address if address.startswith("ray://") else f"//{address}")
        if parts.hostname and parts.port and not (parts.path or parts.username):
            return parts.hostname, parts.port
    raise ConfigError("A Ray address is local, auto, HOST:PORT or ray://HOST:PORT. Give one.")


def _require_listener(address: str, endpoint: tuple[str, int]) -> None:
    """Raise if nothing listens at the address, where Ray itself would try for minutes."""
    try:
        socket.create_connection(endpoint, _CONNECT_TIMEOUT_SECONDS).close()
    except OSError as error:
        raise ConfigError(
            f"No Ray cluster answers at {address} ({error.strerror or error}). Check the address, "
            "and that `ray start --head` was run there."
        ) from error


def _require_same_cluster(address: str, endpoint: tuple[str, int] | None) -> None:
    """Raise if the address names a cluster other than the one that this process has joined."""
    if endpoint is None or address.startswith("ray://"):
        return
    current = ray.get_runtime_context().gcs_address
    wanted_host, wanted_port = endpoint
    host, port = _parse_address(current) or endpoint
    if port != wanted_port or not _may_be_same_host(wanted_host, host):
        raise ConfigError(
            f"This process has joined the Ray cluster at {current}, so it cannot use {address}. "
            'Pass ray="auto" for the first, or call ray.shutdown().'
        )


def _may_be_same_host(name: str, host: str) -> bool:
    if name in (host, "localhost", "127.0.0.1"):
        return True
    with suppress(OSError):
        return any(found[4][0] == host for found in socket.getaddrinfo(name, None))
    return False


@contextmanager
def _preserve_sigterm_handler() -> Iterator[None]:
    """Restore the SIGTERM handler afterwards, because Ray sets its own and leaves it there."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


@contextmanager
def _patch_attribute(owner: object, name: str, value: object) -> Iterator[None]:
    """Replace an attribute within the block. If Ray lacks it, raise rather than go on unguarded."""
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextmanager
def _patch_environment(values: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables within the block."""
    original = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(original)
