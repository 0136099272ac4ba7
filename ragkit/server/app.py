"""Puts the routes, the guard and the background work together."""

import mimetypes
import os
from collections.abc import Collection
from pathlib import Path

from fastapi import Depends, FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

import ragkit
from ragkit.chains.factory import ChainChoice, get_chain
from ragkit.core.errors import ConfigError, require_count
from ragkit.library import Library
from ragkit.llms.factory import ModelChoice
from ragkit.retrievers.pipeline import Mode
from ragkit.server import errors
from ragkit.server.background import Background
from ragkit.server.config import ServerConfig
from ragkit.server.guard import Guard, require_sound
from ragkit.server.routes import api, chat, pages, reference
from ragkit.server.runner import Places, Work

_STATIC = Path(__file__).parent / "static"
_READS_AT_ONCE = 40  # as many as FastAPI has threads for


def create_app(
    library: Library,
    *,
    model: ModelChoice | None = None,
    chain: ChainChoice | None = None,
    k: int = 5,
    mode: Mode = "hybrid",
    rerank: bool = True,
    sync: bool = True,
    folder: str | os.PathLike[str] | None = None,
    token: str | None = None,
    hosts: Collection[str] = (),
    concurrency: int = 8,
    verbose: bool = False,
) -> FastAPI:
    """The web page, the JSON API and the OpenAI-compatible one, as an app to run or to mount.

    Args:
        model, chain, k, mode, rerank: As for `Library.ask`. A request may change the last three.
        sync: Whether to follow the folder's changes and to fill in vectors.
        folder: Where the files are, for pictures of their pages. By default, the library's.
        token: What every request for data must send, as `Authorization: Bearer TOKEN`.
        hosts: The names that the server answers to, besides loopback's. With a token and no
            names, it answers to any.
        concurrency: How many questions and searches run at once. Four times as many may wait.
        verbose: Tell each prompt, reply, time and token count to standard error.
    """
    if not isinstance(library, Library):
        raise ConfigError(f'create_app takes one such as Library("docs/"), not {library!r}.')
    require_count("k", k)
    require_count("concurrency", concurrency)
    require_sound(token, hosts)
    searching = {"k": k, "mode": mode, "rerank": rerank}
    served = ServerConfig(library, get_chain(chain, model), searching, verbose)
    background = Background(served, sync=sync)
    work, reading = Work(concurrency), Depends(Places(_READS_AT_ONCE).held)
    files = library.folder if folder is None else Path(folder).expanduser().resolve()
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may call it plain text
    documented_token = [Depends(HTTPBearer(auto_error=False))] if token else []

    app = FastAPI(
        title="ragkit",
        version=ragkit.__version__,
        docs_url=None,
        redoc_url=None,
        lifespan=background.lifespan,
        dependencies=[Depends(background.start), *documented_token],
        responses={status: {"model": errors.Failure} for status in ("4XX", "5XX")},
        exception_handlers=dict.fromkeys(errors.FORESEEN, errors.handle),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.dismiss_clients = work.dismiss_clients
    app.add_middleware(Guard, token=token, hosts=hosts)
    app.include_router(api.router(served, work))
    app.include_router(api.status_router(served, background.follower), dependencies=[reading])
    app.include_router(pages.router(library, files), dependencies=[reading])
    app.include_router(chat.router(served, work))
    app.include_router(reference.router())
    app.mount("/static", StaticFiles(directory=_STATIC, check_dir=False))

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def web_page() -> Response:
        return FileResponse(_STATIC / "index.html")

    return app
