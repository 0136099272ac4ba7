"""The routes that report the state of the index and of the language model."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Response

from ragkit.indexes.reports import Progress, Status
from ragkit.inference import progress
from ragkit.inference.progress import Preparation
from ragkit.server.config import ServerConfig
from ragkit.server.responses import json_response
from ragkit.server.watcher import BackgroundWork


@dataclass(frozen=True)
class LanguageModel:
    """The server's language model, and when it answers if a request has no `use_model`."""

    name: str
    answers: Literal["always", "when unsure", "on request"]
    needs_download: bool


@dataclass(frozen=True, kw_only=True)
class ServerStatus(Status):
    """What the index holds and lacks. `progress` is null while no sync has work to do.

    `downloading` names a model that is on its way, and `preparation` tells how far it is.
    `max_upload_mb` is null without uploads.
    """

    progress: Progress | None
    sync_error: str | None
    model: str | None
    language_model: LanguageModel | None
    loading_models: bool
    downloading: str | None
    preparation: Preparation | None
    folder: str | None
    max_upload_mb: int | None


@dataclass(frozen=True)
class DownloadSize:
    """What the first call to the language model will download."""

    bytes: int


def create_router(
    config: ServerConfig, background: BackgroundWork, folder: Path | None, max_upload_mb: int | None
) -> APIRouter:
    """Create the routes, which do not queue behind the questions."""
    router, watcher = APIRouter(prefix="/api"), background.watcher

    @router.get("/status", response_model=ServerStatus)
    def status() -> Response:
        """Report what the index holds, how far the sync is, and which files it lacks and why."""
        preparation = next(map(replace, progress.under_way), None)
        is_downloading = preparation and preparation.stage == "downloading"
        state = ServerStatus(
            progress=watcher.progress if watcher else None,  # first, so that no count is older
            sync_error=watcher.error if watcher else None,
            model=config.chain.model.name if config.chain else None,
            language_model=_describe_model(config),
            loading_models=background.is_loading_models,
            downloading=preparation.model if preparation and is_downloading else None,
            preparation=preparation,
            folder=folder.name if folder else None,
            max_upload_mb=max_upload_mb,
            **vars(config.library.status()),
        )
        return json_response(state)

    @router.get("/model/download")
    def download_size() -> DownloadSize:
        """Ask the model's hub for the size of its download, without beginning it."""
        chain = config.chain_for(use_model=True)
        return DownloadSize(chain.model._download_size() if chain else 0)

    return router


def _describe_model(config: ServerConfig) -> LanguageModel | None:
    if not (chain := config.chain or config.spare_chain):
        return None
    name, needs_download = chain.model.name, chain.model._needs_download()
    if chain is config.spare_chain:
        return LanguageModel(name, "on request", needs_download)
    return LanguageModel(name, "when unsure" if chain.model._is_auto else "always", needs_download)
