"""Answer by each of the four chains, from ragkit's parts alone.

RAGKIT_MODEL=ollama:llama3.2 python examples/four_chains.py examples/handbook "How long is leave?"
"""

import sys

from ragkit import get_model
from ragkit.chains import MapReduceChain, MapRerankChain, RefineChain, StuffChain
from ragkit.indexes import FaissStore
from ragkit.loaders import SentenceSplitter, load_folder
from ragkit.retrievers import HybridRetriever

folder, question = sys.argv[1:]
model, splitter = get_model(), SentenceSplitter()

with FaissStore() as store:
    store.add(chunk for document in load_folder(folder) for chunk in splitter.split(document))
    retriever = HybridRetriever(store).bind(k=3)
    for chain in (StuffChain, MapReduceChain, RefineChain, MapRerankChain):
        answer = chain(model, retriever).invoke(question)
        print(f"{chain.__name__}, in {answer.usage.calls} calls: {answer.text}")
        for citation in answer.citations:
            print(f"  {citation.status}: {citation.source}, {citation.location}")
