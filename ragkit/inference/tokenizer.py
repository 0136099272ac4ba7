"""A checkpoint's tokenizer is loaded here, and set up to count and encode documents."""

import re

import tokenizers
from tokenizers import pre_tokenizers, processors
from tokenizers.implementations.bert_wordpiece import BertWordPieceTokenizer

from ragkit.core.errors import ModelError
from ragkit.inference.checkpoint import Checkpoint, UnsupportedModelError

# Python splits words at these. BERT deletes them instead, which joins the words.
_DELETED_SPACE = re.compile("[\v\f\x1c-\x1f\x85]")
_PIECE = re.compile(r"[A-Za-z0-9]+|.")
_MAX_CACHED_WORDS = 100_000


class _WordCounts(dict[str, int]):
    """This maps a word to its number of tokens, which it counts on first use."""

    def __init__(self, tokenizer: tokenizers.Tokenizer) -> None:
        self._tokenizer = tokenizer

    def __missing__(self, word: str) -> int:
        if len(self) >= _MAX_CACHED_WORDS:
            self.clear()
        pieces = _PIECE.findall(word) if word.isascii() and word.isprintable() else []
        if len(pieces) > 1:  # BERT parts words at punctuation, so `file,` needs no call of its own
            count = sum(map(self.__getitem__, pieces))
        else:
            count = len(self._tokenizer.encode(word, add_special_tokens=False))
        self[word] = count
        return count


class Tokenizer:
    """This tokenizer never pads or truncates, and reads `[SEP]` as ordinary text."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._tokenizer = load_tokenizer(checkpoint)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        processor = self._tokenizer.post_processor
        if isinstance(processor, processors.RobertaProcessing):
            # `encode` and `add_special_tokens` would each trim the offsets, and lose a letter.
            processor.trim_offsets = False
        splits_words = isinstance(self._tokenizer.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
        added = self._tokenizer.get_added_tokens_decoder().values()  # these may span words
        by_word = splits_words and all(token.special for token in added)
        self._word_counts = _WordCounts(self._tokenizer) if by_word else None

    def count(self, text: str) -> int:
        """Count the tokens of a text, without special tokens.

        BERT tokenizes each word alone, so its count is a sum over words, and most words repeat.
        """
        if self._word_counts is None or _DELETED_SPACE.search(text):
            return len(self.encode(text))
        return sum(map(self._word_counts.__getitem__, text.split()))

    def encode(self, text: str) -> tokenizers.Encoding:
        """Return the tokens of a text and their offsets, without special tokens."""
        return self._tokenizer.encode(text, add_special_tokens=False)

    def add_special_tokens(
        self, first: tokenizers.Encoding, second: tokenizers.Encoding | None = None
    ) -> tokenizers.Encoding:
        """Return one text or a pair, with the special tokens that the model expects."""
        return self._tokenizer.post_process(first, second)

    def frame_size(self, *, pair: bool) -> int:
        """Return the number of special tokens that are added to one text, or to a pair."""
        return int(self._tokenizer.num_special_tokens_to_add(pair))


def load_tokenizer(checkpoint: Checkpoint) -> tokenizers.Tokenizer:
    try:
        return _read_tokenizer(checkpoint)
    except ModelError:
        raise
    except Exception as error:  # The tokenizers package raises no narrower kind.
        raise ModelError(
            f"The tokenizer in {checkpoint.folder} is damaged ({error}). Delete that folder, and "
            "fetch the model again."
        ) from error


def _read_tokenizer(checkpoint: Checkpoint) -> tokenizers.Tokenizer:
    """Load `tokenizer.json`, or else build a tokenizer from a WordPiece or BPE vocabulary."""
    folder, config = checkpoint.folder, checkpoint.read_json("tokenizer_config.json")
    if (folder / "tokenizer.json").exists():
        return tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    if (folder / "vocab.txt").exists():
        word_piece = BertWordPieceTokenizer(
            str(folder / "vocab.txt"),
            lowercase=config.get("do_lower_case", True),
            strip_accents=config.get("strip_accents"),
            handle_chinese_chars=config.get("tokenize_chinese_chars", True),
        )
        return tokenizers.Tokenizer.from_str(word_piece.to_str())
    if (folder / "merges.txt").exists():
        prefix_space = config.get("add_prefix_space", False)
        model = tokenizers.models.BPE.from_file(
            str(folder / "vocab.json"), str(folder / "merges.txt")
        )
        bpe = tokenizers.Tokenizer(model)
        bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=prefix_space)
        end, start = ((token, bpe.get_vocab()[token]) for token in ("</s>", "<s>"))
        bpe.post_processor = processors.RobertaProcessing(end, start, add_prefix_space=prefix_space)
        return bpe
    raise UnsupportedModelError(
        f"{checkpoint.name} has no tokenizer.json, vocab.txt or merges.txt, "
        "one of which ragkit's own engine needs."
    )
