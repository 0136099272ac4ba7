"""LangChain's usual local recipe. As a program, it is the peer of `speed.py`.

python langchain_recipe.py index FOLDER INDEX
python langchain_recipe.py search INDEX QUERY
"""

import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from langchain_community.vectorstores import FAISS
from langchain_core.documents import Document
from langchain_huggingface import HuggingFaceEmbeddings
from recipe import EMBEDDER, RERANKER, RetrievedItem

# The rest is imported where it is used, so that a timed process pays only for what it needs.


class LangChain:
    def __init__(self) -> None:
        self.embeddings = HuggingFaceEmbeddings(model_name=EMBEDDER)

    def index(self, files: Sequence[str], texts: Mapping[str, str]) -> list[str]:
        from langchain_community.document_loaders import PyPDFLoader, TextLoader
        from langchain_text_splitters import RecursiveCharacterTextSplitter

        documents = [Document(text, metadata={"source": id}) for id, text in texts.items()]
        for file in files:
            is_pdf = file.lower().endswith(".pdf")
            documents += (PyPDFLoader(file) if is_pdf else TextLoader(file, "utf-8")).load()
        # The tutorials' sizes. The class's own 4000 is four times what the embedder reads.
        splitter = RecursiveCharacterTextSplitter(chunk_size=1000, chunk_overlap=200)
        self.chunks = splitter.split_documents(documents)
        self.store = FAISS.from_documents(self.chunks, self.embeddings)
        return [chunk.page_content for chunk in self.chunks]

    def index_keywords(self) -> None:
        from langchain_community.retrievers import BM25Retriever

        # The default only splits at spaces. Its docs advise a word tokenizer instead.
        self.keywords = BM25Retriever.from_documents(
            self.chunks, preprocess_func=lambda text: re.findall(r"\w+", text.lower())
        )

    def load_reranker(self) -> None:
        from langchain_classic.retrievers.document_compressors import CrossEncoderReranker
        from langchain_community.cross_encoders import HuggingFaceCrossEncoder

        self.reranker = CrossEncoderReranker(model=HuggingFaceCrossEncoder(model_name=RERANKER))

    def dense(self, query: str, k: int) -> list[Document]:
        return self.store.similarity_search(query, k=k)

    def hybrid(self, query: str, k: int) -> list[Document]:
        from langchain_classic.retrievers import EnsembleRetriever

        self.keywords.k = k
        both = [self.keywords, self.store.as_retriever(search_kwargs={"k": k})]
        return EnsembleRetriever(retrievers=both, weights=[0.5, 0.5]).invoke(query)

    def rerank(self, query: str, chunks: list[Document]) -> list[Document]:
        self.reranker.top_n = len(chunks)
        return list(self.reranker.compress_documents(chunks, query))

    def found(self, chunk: Document) -> RetrievedItem:
        page = chunk.metadata["page"] + 1 if "page" in chunk.metadata else None
        return RetrievedItem(chunk.metadata["source"], chunk.page_content, page)


def index(folder: str, location: str) -> None:
    recipe = LangChain()
    chunks = recipe.index([str(path) for path in sorted(Path(folder).glob("*.pdf"))], {})
    recipe.store.save_local(location)
    print(len(chunks), "chunks")


def search(location: str, query: str) -> None:
    recipe = LangChain()
    recipe.store = FAISS.load_local(
        location, recipe.embeddings, allow_dangerous_deserialization=True
    )
    for chunk in recipe.dense(query, 5):
        print(chunk.metadata["source"], chunk.page_content)


if __name__ == "__main__":
    {"index": index, "search": search}[sys.argv[1]](*sys.argv[2:])
