"""Joins a Ray cluster for the length of a sync, or starts one that stays on this machine."""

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

_CONNECT_SECONDS = 10
_LOCAL_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this keeps Ray to loopback
    "RAY_USAGE_STATS_ENABLED": "0",
}

_lock = threading.RLock()  # a process has one Ray, so a sync that starts it has it to itself


@contextmanager
def connected(address: str, threads: int) -> Iterator[None]:
    """A Ray that the caller has initialised is used, and left running."""
    place = _host_and_port(address)
    with ExitStack() as stack:
        stack.enter_context(_lock)
        if ray.is_initialized():
            stack.close()
            _require_same_cluster(address, place)
        else:
            if place:
                _require_listener(address, place)
            stack.enter_context(_keeping_sigterm())
            stack.callback(ray.shutdown)
            _initialise(address, threads)
        yield


def _initialise(address: str, threads: int) -> None:
    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        with ExitStack() as stack:
            # Or Ray finds this machine's address by a route to 8.8.8.8, and listens on them all.
            stack.enter_context(_replaced(ray_constants, "ENABLE_RAY_CLUSTER", False))
            if address == "local":
                options |= stack.enter_context(_kept_to_this_machine(threads))
            else:  # one try, not twenty of 40 seconds each, if what listens there is not Ray
                stack.enter_context(_replaced(ray_constants, "NUM_REDIS_GET_RETRIES", 1))
            # As a client's job: any other has its workers import from the current folder, which
            # may be one of a stranger's files.
            ray.init(address, job_config=ray.job_config.JobConfig(_client_job=True), **options)
    except Exception as error:
        remedy = " Give the head's address, on one of the cluster's machines."
        raise ConfigError(
            f"Ray {ray.__version__} cannot be started for {address!r} "
            f"({type(error).__name__}: {error})." + remedy * (address != "local")
        ) from error


@contextmanager
def _kept_to_this_machine(threads: int) -> Iterator[dict[str, Any]]:
    """Gives the options for a local cluster.

    Even with no dashboard and no usage statistics, Ray starts the dashboard's process, which asks
    the metadata servers of three clouds where it is. No setting stops that. Nothing here needs it.
    """
    imports = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    with (
        _environment(_LOCAL_ENVIRONMENT | imports),
        _replaced(node.Node, "start_api_server", lambda *arguments, **options: None),
    ):
        # A TPU would be looked up in Google's metadata server.
        yield {"num_cpus": threads, "include_dashboard": False, "resources": {"TPU": 0}}


def _host_and_port(address: str) -> tuple[str, int] | None:
    if address in ("local", "auto"):
        return None
    with suppress(ValueError):
        parts = urlsplit(address if address.startswith("ray://") else f"//{address}")
        if parts.hostname and parts.port and not (parts.path or parts.username):
            return parts.hostname, parts.port
    raise ConfigError("A Ray address is local, auto, HOST:PORT or ray://HOST:PORT. Give one.")


def _require_listener(address: str, place: tuple[str, int]) -> None:
    """Ray itself would try for minutes."""
    try:
        socket.create_connection(place, _CONNECT_SECONDS).close()
    except OSError as error:
        raise ConfigError(
            f"No Ray cluster answers at {address} ({error.strerror or error}). Check the address, "
            "and that `ray start --head` was run there."
        ) from error


def _require_same_cluster(address: str, place: tuple[str, int] | None) -> None:
    if place is None or address.startswith("ray://"):
        return
    current = ray.get_runtime_context().gcs_address
    host, port = _host_and_port(current) or place
    if port != place[1] or not _may_mean(place[0], host):
        raise ConfigError(
            f"This process has joined the Ray cluster at {current}, so it cannot use {address}. "
            'Pass ray="auto" for the first, or call ray.shutdown().'
        )


def _may_mean(name: str, host: str) -> bool:
    if name in (host, "localhost", "127.0.0.1"):
        return True
    with suppress(OSError):
        return any(found[4][0] == host for found in socket.getaddrinfo(name, None))
    return False


@contextmanager
def _keeping_sigterm() -> Iterator[None]:
    """Ray sets a handler of its own, and leaves it there."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    """Raises if this Ray has no such attribute, rather than go on without the safeguard."""
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)
