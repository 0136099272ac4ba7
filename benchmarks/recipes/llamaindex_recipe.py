"""LlamaIndex's usual local recipe."""

from collections.abc import Mapping, Sequence

from huggingface_hub.constants import HF_HUB_CACHE
from llama_index.core import Document, SimpleDirectoryReader, VectorStoreIndex
from llama_index.core.llms import MockLLM
from llama_index.core.postprocessor import SentenceTransformerRerank
from llama_index.core.retrievers import QueryFusionRetriever
from llama_index.core.schema import NodeWithScore
from llama_index.embeddings.huggingface import HuggingFaceEmbedding
from llama_index.retrievers.bm25 import BM25Retriever
from recipe import EMBEDDER, RERANKER, RetrievedItem


class LlamaIndex:
    def __init__(self) -> None:
        self.embedder = HuggingFaceEmbedding(model_name=EMBEDDER, cache_folder=HF_HUB_CACHE)
        # Kept apart from the metadata, which would be embedded.
        self.places: dict[str, tuple[str, int | None]] = {}

    def index(self, files: Sequence[str], texts: Mapping[str, str]) -> list[str]:
        documents = []
        for id, text in texts.items():
            # Its reader embeds a file's path, so a text that stands for a file gets that too.
            path = {"file_path": id} if id.endswith(".txt") else {}
            documents.append(Document(text=text, metadata=path))
            self.places[documents[-1].id_] = id, None
        for file in files:
            read = SimpleDirectoryReader(input_files=[file], raise_on_error=True).load_data()
            for page, document in enumerate(read, 1):  # its `page_label` is the printed one
                self.places[document.id_] = file, page if file.lower().endswith(".pdf") else None
            documents += read
        self.store = VectorStoreIndex.from_documents(documents, embed_model=self.embedder)
        return [node.get_content() for node in self.store.docstore.docs.values()]

    def index_keywords(self) -> None:
        self.keywords = BM25Retriever.from_defaults(docstore=self.store.docstore)

    def load_reranker(self) -> None:
        self.reranker = SentenceTransformerRerank(model=RERANKER, trust_remote_code=False)

    def dense(self, query: str, k: int) -> list[NodeWithScore]:
        return self.store.as_retriever(similarity_top_k=k).retrieve(query)

    def hybrid(self, query: str, k: int) -> list[NodeWithScore]:
        self.keywords.similarity_top_k = min(k, len(self.keywords.corpus))
        return QueryFusionRetriever(
            [self.store.as_retriever(similarity_top_k=k), self.keywords],
            mode="reciprocal_rerank",
            similarity_top_k=2 * k,
            num_queries=1,  # no rewriting, so the model is never called
            llm=MockLLM(),
            use_async=False,
        ).retrieve(query)

    def rerank(self, query: str, chunks: list[NodeWithScore]) -> list[NodeWithScore]:
        self.reranker.top_n = len(chunks)
        return self.reranker.postprocess_nodes(chunks, query_str=query)

    def found(self, chunk: NodeWithScore) -> RetrievedItem:
        source, page = self.places[chunk.node.ref_doc_id]
        return RetrievedItem(source, chunk.text, page)
