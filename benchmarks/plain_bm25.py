"""Textbook BM25 on whole documents, to hold the scoring against published figures.

cd benchmarks && ragkit bench scifact --systems none --retriever plain_bm25:PlainBM25
"""

import re

import tantivy

from ragkit.evaluation import Corpus


class PlainBM25:
    def index(self, corpus: Corpus) -> None:
        schema = tantivy.SchemaBuilder()
        schema.add_text_field("id", stored=True, tokenizer_name="raw")
        schema.add_text_field("words", tokenizer_name="en_stem")
        self._index = tantivy.Index(schema.build())
        with self._index.writer(num_threads=1) as writer:
            for unit in corpus:
                writer.add_document(tantivy.Document(id=unit.id, words=f"{unit.title} {unit.text}"))
        self._index.reload()

    def search(self, query: str, k: int) -> dict[str, float]:
        words = " ".join(re.findall(r"[^\W_]+", query.lower()))
        searcher = self._index.searcher()
        hits = searcher.search(self._index.parse_query(words, ["words"]), k).hits
        return {searcher.doc(address)["id"][0]: score for score, address in hits}
