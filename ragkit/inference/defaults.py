"""These are the models that ragkit uses when none is named."""

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
READER = "deepset/roberta-base-squad2"
ENTAILMENT = (
    "cross-encoder/nli-MiniLM2-L6-H768"  # It is fetched for the first question of yes or no.
)

# This is what `local` stands for. It is fetched only if that is named.
LANGUAGE_MODEL = "ibm-granite/granite-3.3-2b-instruct"

# These are for text that is not English.
MULTILINGUAL_EMBEDDER = "ibm-granite/granite-embedding-97m-multilingual-r2"
# The one above splits some scripts, such as Thai, into more tokens, and finds less in Thai.
OTHER_SCRIPTS_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
