"""Search a folder with ragkit's parts alone, and no Library. Needs the `transformers` extra.

python examples/from_parts.py examples/handbook "How long is parental leave?"
"""

import sys
from pathlib import Path

from ragkit.embeddings import SentenceTransformerEmbedder
from ragkit.indexes import FaissStore
from ragkit.loaders import HtmlLoader, PdfLoader, SentenceSplitter, load
from ragkit.retrievers import DenseRetriever

folder, question = sys.argv[1:]

loaders = {".pdf": PdfLoader("pypdf"), ".html": HtmlLoader("beautifulsoup")}
documents = [load(path, loaders=loaders) for path in sorted(Path(folder).glob("[!.]*.*"))]

embedder = SentenceTransformerEmbedder("sentence-transformers/all-MiniLM-L6-v2")
splitter = SentenceSplitter(tokenizer=embedder)

with FaissStore(embedder=embedder) as store:
    store.add(chunk for document in documents for chunk in splitter.split(document))
    for hit in DenseRetriever(store).retrieve(question, k=2):
        print(f"{hit.source}, {hit.location} (cosine {hit.score:.2f})\n{hit.text}\n")
