"""Haystack's usual local recipe. Its components are called in turn, as a pipeline calls them."""

import functools
from collections.abc import Mapping, Sequence

from haystack import Document
from haystack.components.converters import PyPDFToDocument, TextFileToDocument
from haystack.components.joiners import DocumentJoiner
from haystack.components.preprocessors import DocumentCleaner, DocumentSplitter
from haystack.components.retrievers import InMemoryBM25Retriever, InMemoryEmbeddingRetriever
from haystack.document_stores.in_memory import InMemoryDocumentStore
from haystack_integrations.components.embedders.sentence_transformers import (
    SentenceTransformersDocumentEmbedder,
    SentenceTransformersTextEmbedder,
)
from haystack_integrations.components.rankers.sentence_transformers import (
    SentenceTransformersSimilarityRanker,
)
from haystack_integrations.components.readers.transformers import TransformersExtractiveReader
from recipe import EMBEDDER, READER, RERANKER, RetrievedItem


class Haystack:
    def __init__(self) -> None:
        self.embedder = SentenceTransformersDocumentEmbedder(model=EMBEDDER, progress_bar=False)
        self.query_embedder = SentenceTransformersTextEmbedder(model=EMBEDDER, progress_bar=False)
        self.embedder.warm_up()
        self.query_embedder.warm_up()
        self.store = InMemoryDocumentStore()
        self.vectors = InMemoryEmbeddingRetriever(self.store)

    def index(self, files: Sequence[str], texts: Mapping[str, str]) -> list[str]:
        documents = [Document(content=text, meta={"source": id}) for id, text in texts.items()]
        for file in files:
            is_pdf = file.lower().endswith(".pdf")
            converter = PyPDFToDocument() if is_pdf else TextFileToDocument()
            read = converter.run([file], meta={"source": file, "paged": is_pdf})["documents"]
            if not read:  # it only logs a file that it cannot read
                raise OSError(f"Haystack cannot read {file}.")
            documents += DocumentCleaner().run(read)["documents"]
        chunks = DocumentSplitter().run(documents)["documents"]
        self.store.write_documents(self.embedder.run(chunks)["documents"])
        return [chunk.content for chunk in chunks]

    def index_keywords(self) -> None:
        """The store has counted the words already, as it always does."""
        self.keywords = InMemoryBM25Retriever(self.store)
        self.joiner = DocumentJoiner(join_mode="reciprocal_rank_fusion")

    def load_reranker(self) -> None:
        self.reranker = SentenceTransformersSimilarityRanker(model=RERANKER)
        self.reranker.warm_up()

    def dense(self, query: str, k: int) -> list[Document]:
        vector = self.query_embedder.run(query)["embedding"]
        return self.vectors.run(vector, top_k=k)["documents"]

    def hybrid(self, query: str, k: int) -> list[Document]:
        both = [self.dense(query, k), self.keywords.run(query, top_k=k)["documents"]]
        return self.joiner.run(both)["documents"]

    def rerank(self, query: str, chunks: list[Document]) -> list[Document]:
        return self.reranker.run(query=query, documents=chunks, top_k=len(chunks))["documents"]

    @functools.cached_property
    def reader(self) -> TransformersExtractiveReader:
        reader = TransformersExtractiveReader(model=READER)
        reader.warm_up()
        return reader

    def answer(self, question: str, source: str | None) -> tuple[str, RetrievedItem] | None:
        """Read the five nearest chunks. It declines if "no answer" has the best score."""
        filters = source and {"field": "meta.source", "operator": "==", "value": source}
        vector = self.query_embedder.run(question)["embedding"]
        chunks = self.vectors.run(vector, top_k=5, filters=filters)["documents"]
        answers = self.reader.run(question, chunks, top_k=1)["answers"]
        best = max(answers, key=lambda answer: answer.score, default=None)
        return (best.data, self.found(best.document)) if best and best.data else None

    def found(self, chunk: Document) -> RetrievedItem:
        """A chunk may cross pages. It counts for the one that holds most of it."""
        page = None
        if chunk.meta.get("paged"):
            sizes = [len(part) for part in chunk.content.lstrip("\f").split("\f")]
            page = chunk.meta["page_number"] + sizes.index(max(sizes))
        return RetrievedItem(chunk.meta["source"], chunk.content, page)
