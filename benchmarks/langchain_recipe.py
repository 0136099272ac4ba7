"""LangChain's usual local recipe, as the peer of `speed.py`. Runs in an environment of its own.

python langchain_recipe.py index FOLDER INDEX
python langchain_recipe.py search INDEX QUERY
"""

import sys
from pathlib import Path

from langchain_community.vectorstores import FAISS
from langchain_huggingface import HuggingFaceEmbeddings

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


def index(folder: str, location: str) -> None:
    # Imported here, so that a search does not pay for them.
    from langchain_community.document_loaders import PyPDFLoader
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    paths = sorted(Path(folder).glob("*.pdf"))
    pages = [page for path in paths for page in PyPDFLoader(str(path)).load()]
    splitter = RecursiveCharacterTextSplitter(chunk_size=1000, chunk_overlap=200)
    chunks = splitter.split_documents(pages)
    FAISS.from_documents(chunks, HuggingFaceEmbeddings(model_name=EMBEDDER)).save_local(location)
    print(len(chunks), "chunks")


def search(location: str, query: str) -> None:
    embeddings = HuggingFaceEmbeddings(model_name=EMBEDDER)
    store = FAISS.load_local(location, embeddings, allow_dangerous_deserialization=True)
    for chunk in store.similarity_search(query, k=5):
        print(chunk.metadata["source"], chunk.page_content)


if __name__ == "__main__":
    {"index": index, "search": search}[sys.argv[1]](*sys.argv[2:])
