"""This executor parses, splits and embeds on Ray. Only this process opens files or writes."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

import ray

from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError, ModelError
from ragkit.embeddings.embedder import Embedder, Vectors
from ragkit.embeddings.onnx import OnnxEmbedder
from ragkit.indexes import settings
from ragkit.indexes.ray.cluster import connect
from ragkit.indexes.ray.pool import MAX_ATTEMPTS, RayPool, Task, WorkerFactory
from ragkit.indexes.ray.serialization import HOSTED_EMBEDDERS, Serialized, serialize
from ragkit.indexes.ray.workers import EmbeddingWorker, TextWorker
from ragkit.indexes.sync.chunker import ChunkedDocument, Chunker
from ragkit.indexes.sync.executor import TEXTS_PER_CORE, Executor, LocalExecutor, zip_results
from ragkit.indexes.sync.reading import ReadJob, ReadResult, fetch
from ragkit.loaders import Loader, ocr

log = logging.getLogger("ragkit")

_FILES_PER_CALL = 32
_GPU_BATCH_SIZE = 256


@contextmanager
def on_ray(address: str, local: LocalExecutor) -> Iterator[Executor]:
    """Connect to the cluster at this address, and yield an executor that runs on it."""
    with connect(address, local.threads), closing(RayExecutor(local)) as executor:
        yield executor


@dataclass(frozen=True)
class _EmbeddingActors:
    """These are one embedder's actors, which are kept between calls with their models loaded."""

    embedder: Embedder
    pool: RayPool
    batch_size: int


class RayExecutor:
    """This `Executor` runs on Ray, but calls a hosted embedder itself, so that no key is sent."""

    def __init__(self, local: LocalExecutor) -> None:
        self._local = local
        # Each loader is kept beside its pickle, so that its id cannot be reused.
        self._loaders: dict[int, tuple[Loader, Serialized]] = {}
        self._embedding: _EmbeddingActors | None = None

    def read(self, jobs: Iterable[ReadJob], chunker: Chunker) -> Generator[ReadResult, None, None]:
        with closing(_make_cpu_pool(partial(_make_text_factory, chunker))) as pool:

            def read_all(pending: Iterator[ReadJob]) -> Generator[Task, None, None]:
                return pool.map("read", map(self._make_read_task, pending), _FILES_PER_CALL)

            for job, task in zip_results(jobs, read_all):
                yield task.result or ReadResult(
                    error=f"The Ray worker that was reading {job.source} died, {MAX_ATTEMPTS} "
                    "times. The file may be damaged, or too large for the memory. Save it again, "
                    "or leave it out with .ragkitignore.",
                    retry="full sync",
                )

    def split(
        self, documents: Iterable[Document], chunker: Chunker
    ) -> Generator[ChunkedDocument, None, None]:
        tasks = (Task((document,), len(document.text)) for document in documents)
        with closing(_make_cpu_pool(partial(_make_text_factory, chunker))) as pool:
            for task in pool.map("split", tasks, _FILES_PER_CALL):
                if task.result is None:
                    raise ConfigError(
                        f"The Ray worker that was splitting {task.arguments[0].source} died, "
                        f"{MAX_ATTEMPTS} times. Check the splitter, and the workers' memory."
                    )
                yield task.result

    def embed(
        self, batches: Iterable[Sequence[str]], embedder: Embedder
    ) -> Generator[Vectors, None, None]:
        if isinstance(embedder, HOSTED_EMBEDDERS):
            yield from self._local.embed(batches, embedder)
            return
        pool = self._get_embedding_actors(embedder).pool
        with closing(pool.map("embed", (Task((texts,)) for texts in batches), 1)) as tasks:
            for task in tasks:
                if task.result is None:
                    raise ModelError(
                        f"The Ray worker that was embedding with {embedder.name} died, "
                        f"{MAX_ATTEMPTS} times on the same texts. Check the embedder, and the "
                        "workers' memory."
                    )
                yield task.result

    def batch_size(self, embedder: Embedder) -> int:
        if isinstance(embedder, HOSTED_EMBEDDERS):
            return self._local.batch_size(embedder)
        return self._get_embedding_actors(embedder).batch_size

    def close(self) -> None:
        if self._embedding:
            self._embedding.pool.close()

    def _make_read_task(self, job: ReadJob) -> Task:
        """Return a task with the file's bytes, or a finished one if the file needs no parsing."""
        data = fetch(job, bytes)
        if isinstance(data, ReadResult):
            return Task(result=data, done=True)
        if id(job.loader) not in self._loaders:
            name = settings.format_description(settings.loader_setting(job.loader))
            self._loaders[id(job.loader)] = job.loader, serialize(job.loader, f"the loader {name}")
        _, loader = self._loaders[id(job.loader)]
        return Task((loader, data, job.source, job.options), len(data))

    def _get_embedding_actors(self, embedder: Embedder) -> _EmbeddingActors:
        """Return this embedder's actors, which are on the GPUs if those can be used."""
        if self._embedding is None or self._embedding.embedder is not embedder:
            self.close()
            if pool := _start_gpu_pool(embedder):
                self._embedding = _EmbeddingActors(embedder, pool, _GPU_BATCH_SIZE)
            else:
                pool = _make_cpu_pool(partial(_make_embedding_factory, embedder, for_gpu=False))
                self._embedding = _EmbeddingActors(embedder, pool, TEXTS_PER_CORE)
        return self._embedding


def _make_cpu_pool(make_factory: Callable[[], WorkerFactory]) -> RayPool:
    """Return a pool with an actor for each of the cluster's CPUs."""
    count = max(int(ray.cluster_resources().get("CPU", 0)), 1)
    return RayPool(count, {"num_cpus": 1}, make_factory)


def _start_gpu_pool(embedder: Embedder) -> RayPool | None:
    """Return a pool with an actor for each GPU, once one of them has loaded the embedder.

    Return None if the cluster has no GPU, or none that can take over from ragkit's own engine.
    """
    if not (count := int(ray.cluster_resources().get("GPU", 0))):
        return None
    needs_pytorch = type(embedder) is OnnxEmbedder
    make_factory = partial(_make_embedding_factory, embedder, for_gpu=needs_pytorch)
    pool = RayPool(count, {"num_cpus": 0, "num_gpus": 1}, make_factory)
    try:
        pool.start()
    except BaseException as error:
        pool.close()
        if not (needs_pytorch and isinstance(error, ConfigError | ModelError)):
            raise
        log.warning("The cluster's GPUs are not used. %s", error)
        return None
    return pool


def _make_text_factory(chunker: Chunker) -> Callable[[], TextWorker]:
    embedder = chunker.embedder()
    token_counter = serialize(embedder, f"the embedder {embedder.name}")
    splitter = serialize(chunker.named, f"the splitter {chunker.name}")
    return partial(
        TextWorker, splitter, chunker.setting, token_counter, needs_ocr=ocr.is_installed()
    )


def _make_embedding_factory(embedder: Embedder, *, for_gpu: bool) -> Callable[[], EmbeddingWorker]:
    serialized = serialize(embedder, f"the embedder {embedder.name}", for_gpu=for_gpu)
    return partial(EmbeddingWorker, serialized)
