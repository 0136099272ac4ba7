"""The default store is a SQLite database, with FAISS and tantivy indexes derived from it."""
