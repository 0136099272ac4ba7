"""The executor that reads, splits and embeds on Ray. Only this process opens files or writes."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial

import ray

from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError, ModelError
from ragkit.embeddings.embedder import Embedder, Vectors
from ragkit.embeddings.onnx import OnnxEmbedder
from ragkit.indexes import settings
from ragkit.indexes.ray.cluster import connected
from ragkit.indexes.ray.pool import ATTEMPTS, Pool, Task
from ragkit.indexes.ray.serialization import HOSTED, Parcel, pack
from ragkit.indexes.ray.workers import TextWorker, VectorWorker
from ragkit.indexes.sync.batches import alongside
from ragkit.indexes.sync.executor import TEXTS_TO_A_CORE, Executor, LocalExecutor
from ragkit.indexes.sync.reading import Reading, ReadJob, fetch
from ragkit.indexes.sync.splitting import Split, Splitting
from ragkit.loaders import Loader, ocr

log = logging.getLogger("ragkit")

_FILES_TO_A_CALL = 32
_TEXTS_TO_A_GPU = 256


@contextmanager
def on_ray(address: str, local: LocalExecutor) -> Iterator[Executor]:
    with connected(address, local.threads), closing(RayExecutor(local)) as executor:
        yield executor


class RayExecutor:
    """A hosted embedder is called from here, so that its key stays here."""

    def __init__(self, local: LocalExecutor) -> None:
        self._local = local
        self._loaders: dict[int, tuple[Loader, Parcel]] = {}
        self._embedding: tuple[Embedder, Pool, int] | None = None  # kept, with its loaded models

    def read(self, jobs: Iterable[ReadJob], splitting: Splitting) -> Generator[Reading, None, None]:
        with closing(_on_cpus(partial(_text_worker, splitting))) as pool:
            work = alongside(
                jobs, lambda it: pool.map("read", map(self._reading, it), _FILES_TO_A_CALL)
            )
            for job, task in work:
                yield task.result or Reading(
                    error=f"The Ray worker that was reading {job.source} died, {ATTEMPTS} times. "
                    "The file may be damaged, or too large for the memory. Save it again, or "
                    "leave it out with .ragkitignore.",
                    cause="content",
                )

    def split(
        self, documents: Iterable[Document], splitting: Splitting
    ) -> Generator[Split, None, None]:
        tasks = (Task((document,), len(document.text)) for document in documents)
        with closing(_on_cpus(partial(_text_worker, splitting))) as pool:
            for task in pool.map("split", tasks, _FILES_TO_A_CALL):
                if task.result is None:
                    raise ConfigError(
                        f"The Ray worker that was splitting {task.arguments[0].source} died, "
                        f"{ATTEMPTS} times. Check the splitter, and the workers' memory."
                    )
                yield task.result

    def embed(
        self, batches: Iterable[Sequence[str]], embedder: Embedder
    ) -> Generator[Vectors, None, None]:
        if isinstance(embedder, HOSTED):
            yield from self._local.embed(batches, embedder)
            return
        pool, _ = self._embedders(embedder)
        with closing(pool.map("embed", (Task((texts,)) for texts in batches), 1)) as tasks:
            for task in tasks:
                if task.result is None:
                    raise ModelError(
                        f"The Ray worker that was embedding with {embedder.name} died, {ATTEMPTS} "
                        "times on the same texts. Check the embedder, and the workers' memory."
                    )
                yield task.result

    def batch_size(self, embedder: Embedder) -> int:
        if isinstance(embedder, HOSTED):
            return self._local.batch_size(embedder)
        return self._embedders(embedder)[1]

    def close(self) -> None:
        if self._embedding:
            self._embedding[1].close()

    def _reading(self, job: ReadJob) -> Task:
        data = fetch(job, bytes)
        if isinstance(data, Reading):
            return Task(result=data, done=True)
        if id(job.loader) not in self._loaders:
            name = settings.as_text(settings.loader_setting(job.loader))
            self._loaders[id(job.loader)] = job.loader, pack(job.loader, f"the loader {name}")
        return Task((self._loaders[id(job.loader)][1], data, job.source, job.terms), len(data))

    def _embedders(self, embedder: Embedder) -> tuple[Pool, int]:
        """The actors for an embedder, and the texts to a batch."""
        if self._embedding is None or self._embedding[0] is not embedder:
            self.close()
            if pool := _on_gpus(embedder):
                self._embedding = embedder, pool, _TEXTS_TO_A_GPU
            else:
                pool = _on_cpus(partial(_vector_worker, embedder, for_gpu=False))
                self._embedding = embedder, pool, TEXTS_TO_A_CORE
        return self._embedding[1:]


def _on_cpus(worker: Callable[[], Callable[[], object]]) -> Pool:
    return Pool(max(int(ray.cluster_resources().get("CPU", 0)), 1), {"num_cpus": 1}, worker)


def _on_gpus(embedder: Embedder) -> Pool | None:
    """None if the cluster has no GPU, or none that can take over from ragkit's own engine."""
    if not (count := int(ray.cluster_resources().get("GPU", 0))):
        return None
    is_moved = type(embedder) is OnnxEmbedder
    worker = partial(_vector_worker, embedder, for_gpu=is_moved)
    pool = Pool(count, {"num_cpus": 0, "num_gpus": 1}, worker)
    try:
        pool.start()
    except BaseException as error:
        pool.close()
        if not (is_moved and isinstance(error, ConfigError | ModelError)):
            raise
        log.warning("The cluster's GPUs are not used. %s", error)
        return None
    return pool


def _text_worker(splitting: Splitting) -> Callable[[], TextWorker]:
    embedder = splitting.embedder()
    counter = pack(embedder, f"the embedder {embedder.name}")
    splitter = pack(splitting.named, f"the splitter {splitting.name}")
    return partial(TextWorker, splitter, splitting.setting, counter, needs_ocr=ocr.is_installed())


def _vector_worker(embedder: Embedder, *, for_gpu: bool) -> Callable[[], VectorWorker]:
    return partial(VectorWorker, pack(embedder, f"the embedder {embedder.name}", for_gpu=for_gpu))
