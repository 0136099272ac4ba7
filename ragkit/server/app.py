"""This module builds the FastAPI app from the routes, the guard and the background work."""

import mimetypes
import os
from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path

from fastapi import Depends, FastAPI, HTTPException, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

import ragkit
from ragkit.chains.factory import ChainChoice, get_chain
from ragkit.core.errors import ConfigError, require_count
from ragkit.library import Library
from ragkit.llms.factory import ModelChoice
from ragkit.retrievers.pipeline import Mode
from ragkit.server.config import ServerConfig
from ragkit.server.conversations import open_history, open_reviews
from ragkit.server.errors import EXPECTED_ERRORS, ErrorResponse
from ragkit.server.guard import GuardMiddleware, normalize_origins, validate_access_options
from ragkit.server.responses import handle_error
from ragkit.server.routes import api, chat, documents, pages, results, reviews, sessions, status
from ragkit.server.runner import RequestLimit, StepRunner
from ragkit.server.uploads import Uploads
from ragkit.server.watcher import BackgroundWork

_STATIC = Path(__file__).parent / "static"
_MAX_CONCURRENT_READS = 40  # the size of FastAPI's thread pool


def create_app(
    library: Library,
    *,
    model: ModelChoice | None = None,
    chain: ChainChoice | None = None,
    spare_model: ModelChoice | None = None,
    k: int = 5,
    mode: Mode = "hybrid",
    rerank: bool = True,
    sync: bool = True,
    folder: str | os.PathLike[str] | None = None,
    token: str | None = None,
    hosts: Collection[str] = (),
    origins: Collection[str] = (),
    allow_uploads: bool = False,
    max_upload_mb: int = 100,
    history: bool = True,
    concurrency: int = 8,
    verbose: bool = False,
) -> FastAPI:
    """Create an app that serves the web page, the JSON API and the OpenAI-compatible API.

    Args:
        library: The library to answer from. It may be scoped.
        model: The language model that writes the answers. With none, the reader extracts them.
        chain: How the model reads the passages, as for `Library.ask`.
        spare_model: Where there is no `model`, one that answers only if a request asks for it.
        k: How many passages to find, unless a request says otherwise.
        mode: How to search, unless a request says otherwise.
        rerank: Whether a cross-encoder reorders the hits, unless a request says otherwise.
        sync: Whether to follow the folder's changes and to fill in vectors.
        folder: Where the files are, for pictures of their pages. By default, the library's.
        token: What every request for data must send, as `Authorization: Bearer TOKEN`.
        hosts: The names that the server answers to, besides loopback's. With a token and no
            names, it answers to any.
        origins: The other sites whose pages may call the server, such as `https://chat.example`.
        allow_uploads: Whether clients may add files to the folder, and delete those again.
        max_upload_mb: The size of the largest file that they may add, in megabytes.
        history: Whether conversations are stored in the index's chat history. Otherwise they are
            kept in memory.
        concurrency: How many questions and searches run at once. Four times as many may wait.
        verbose: Whether to print each prompt, reply, time and token count to standard error.

    Returns:
        An app to run in an ASGI server, or to mount in another app.

    Raises:
        ConfigError: If an argument has the wrong type or value.
    """
    if not isinstance(library, Library):
        raise ConfigError(f'create_app takes one such as Library("docs/"), not {library!r}.')
    require_count("k", k)
    require_count("concurrency", concurrency)
    require_count("max_upload_mb", max_upload_mb)
    if not isinstance(history, bool):
        raise ConfigError(f"history= is True or False, not {history!r}.")
    if allow_uploads and not (sync and library.folder):
        raise ConfigError("Uploads need a library with a folder, and a server that syncs it.")
    validate_access_options(token, hosts)
    origins = normalize_origins(origins)
    search_defaults = {"k": k, "mode": mode, "rerank": rerank}
    spare_chain = get_chain(None, spare_model)
    config = ServerConfig(library, get_chain(chain, model), search_defaults, verbose, spare_chain)
    background = BackgroundWork(config, sync=sync)
    runner = StepRunner(concurrency)
    read_limit = RequestLimit(_MAX_CONCURRENT_READS)
    files = library.folder if folder is None else Path(folder).expanduser().resolve()
    conversations, uploads = open_history(library, is_stored=history), None
    if allow_uploads and library.folder:
        uploads = Uploads(library, library.folder, max_upload_mb)
    # The guard checks the token. This only declares it in the OpenAPI document.
    security = [Depends(HTTPBearer(auto_error=False))] if token else []

    app = FastAPI(
        title="ragkit",
        version=ragkit.__version__,
        docs_url=None,
        redoc_url=None,
        lifespan=background.lifespan,
        dependencies=[Depends(background.start), *security],
        responses={code: {"model": ErrorResponse} for code in ("4XX", "5XX")},
        exception_handlers=dict.fromkeys(EXPECTED_ERRORS, handle_error),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.abort_requests = runner.abort_requests
    app.add_middleware(GuardMiddleware, token=token, hosts=hosts, origins=origins)
    if origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"]
        )
    app.include_router(api.create_router(config, runner, conversations))
    app.include_router(
        reviews.create_router(config, runner, open_reviews(conversations), read_limit)
    )
    app.include_router(results.create_router(library, runner))
    for router in (
        status.create_router(config, background, files, max_upload_mb if uploads else None),
        pages.create_router(library, files),
        documents.create_router(library, uploads, background.watcher),
        sessions.create_router(conversations, library),
    ):
        app.include_router(router, dependencies=[Depends(read_limit.hold)])
    app.include_router(chat.create_router(config, runner))
    _add_web_pages(app)
    return app


def _add_web_pages(app: FastAPI) -> None:
    """Serve the web page at `/`, Swagger UI at `/docs`, and the files that they load.

    Swagger UI's files come from fastapi-offline, so nothing is loaded from a CDN. The page around
    them is ours, because that package's page, like FastAPI's, starts Swagger UI from an inline
    script, which the content security policy blocks.
    """
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may call it plain text
    swagger_ui = [("fastapi_offline", "static")] if find_spec("fastapi_offline") else []
    app.mount("/static", StaticFiles(directory=_STATIC, packages=[*swagger_ui], check_dir=False))

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def web_page() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def api_reference() -> Response:
        if not swagger_ui:  # an app that installed FastAPI by itself loses only this page
            raise HTTPException(
                503, "This page needs fastapi-offline. Install ragkit with its `serve` extra."
            )
        return FileResponse(_STATIC / "docs.html")
