"""This provider runs causal and sequence-to-sequence models in process, with `transformers`."""

import functools
import queue
import re
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

from ragkit.core.answers import Usage
from ragkit.core.errors import ConfigError, ContextWindowError, ModelError
from ragkit.core.messages import ModelInput, as_messages
from ragkit.llms.model import Model
from ragkit.llms.options import Settings
from ragkit.llms.requests import SMALL_MODEL_PARAMETERS, Ending, Generation, Request, Style, Traits
from ragkit.system.openmp import reserve_for_pytorch

_DEFAULT_WINDOW = 8192  # attention's memory grows with the square of the prompt
_loading = threading.Lock()


@dataclass(frozen=True)
class _LoadedModel:
    network: Any
    tokenizer: Any
    generating: threading.Lock = field(default_factory=threading.Lock)


class HuggingFaceModel(Model):
    """This model is loaded from a hub name or a folder, on a GPU if there is one.

    It decodes greedily unless `temperature` is above 0.
    """

    def __init__(
        self, model: str, *, device: str | None = None, **settings: Unpack[Settings]
    ) -> None:
        settings.setdefault("concurrency", 1)  # one call has all the cores already
        super().__init__(f"hf:{model}", **settings)
        reserve_for_pytorch(self.name)
        folder = Path(model).expanduser()
        with _loading:
            self._loaded = _load(str(folder.resolve()) if folder.is_dir() else model, device)
        self._seq2seq = bool(self._loaded.network.config.is_encoder_decoder)
        self._has_chat_template = bool(self._loaded.tokenizer.chat_template)
        added = self._loaded.tokenizer.added_tokens_decoder.values()
        specials = [re.escape(token.content) for token in added if token.special]
        self._special = re.compile("|".join(specials) or "(?!)")

    def traits(self) -> Traits:
        network, tokenizer = self._loaded.network, self._loaded.tokenizer
        positions = getattr(network.config.get_text_config(), "max_position_embeddings", None)
        style: Style = "small" if network.num_parameters() < SMALL_MODEL_PARAMETERS else "chat"
        return Traits(
            context_window=min(int(tokenizer.model_max_length), _DEFAULT_WINDOW),
            largest_window=positions,
            style=style if self._has_chat_template or self._seq2seq else "completion",
            reply_shares_window=not self._seq2seq,
            calls_tools=False,
        )

    def count_tokens(self, text: str) -> int:
        return len(self._encode(self._escape_special_tokens(text), special_tokens=False))

    def count_prompt(self, prompt: ModelInput) -> int:
        return len(
            self._tokens(
                self._prepare_request(Request(as_messages(prompt), schema=self.options.schema))
            )
        )

    def generate(self, request: Request) -> Generation:
        tokens, window = self._tokens(request), self.context_window
        room = self.reply_room if self._seq2seq else window - len(tokens)
        if len(tokens) > window or room < 1:
            raise ContextWindowError(
                f"The prompt has {len(tokens):,} tokens, and the window of {self.name} is "
                f"{window:,}. Shorten it, or use a model with a larger window."
            )
        options = {"max_new_tokens": min(request.max_tokens or self.reply_room, room)}
        if request.temperature:
            options |= {"do_sample": True, "temperature": request.temperature}  # type: ignore[dict-item]
        generation = _GenerationThread(
            self._loaded, tokens, {"do_sample": False} | options | dict(request.extra)
        )
        try:
            while isinstance(output := generation.output.get(), str):
                yield output
        finally:
            generation.stop.set()
        if isinstance(output, BaseException):
            raise ModelError(f"{self.name} failed: {output}. Check its options.") from output
        ends = self._loaded.network.generation_config.eos_token_id
        cut = len(output) >= options["max_new_tokens"] and output[-1] not in _as_list(ends)
        usage = Usage(calls=1, input_tokens=len(tokens), output_tokens=len(output))
        return Ending(finish_reason="length" if cut else "stop", usage=usage)

    def _prepare_request(self, request: Request) -> Request:
        if self._has_chat_template and not request.tools:
            return request.with_schema_in_words()
        return request.as_completion(self.name)

    def _tokens(self, request: Request) -> list[int]:
        if not self._has_chat_template:
            return self._encode(self._escape_special_tokens(request.text), special_tokens=True)
        turns = [
            {"role": m.role, "content": self._escape_special_tokens(m.text)}
            for m in request.messages
        ]
        try:
            text = self._loaded.tokenizer.apply_chat_template(
                turns, add_generation_prompt=True, tokenize=False
            )
        except Exception as error:  # a template raises what it likes
            raise ModelError(f"{self.name} does not take these messages: {error}.") from error
        return self._encode(text, special_tokens=False)

    def _encode(self, text: str, *, special_tokens: bool) -> list[int]:
        return list(
            self._loaded.tokenizer.encode(text, add_special_tokens=special_tokens, verbose=False)
        )

    def _escape_special_tokens(self, text: str) -> str:
        """Break up special tokens, since `<|im_end|>` in a document must not end a turn."""
        return self._special.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)


class _GenerationThread:
    """This thread puts each piece of text in `output`, and last the tokens or an error."""

    def __init__(self, loaded: _LoadedModel, tokens: list[int], options: dict[str, Any]) -> None:
        self.output: queue.SimpleQueue[str | list[int] | BaseException] = queue.SimpleQueue()
        self.stop = threading.Event()
        threading.Thread(target=self._generate, args=(loaded, tokens, options)).start()

    def _generate(self, loaded: _LoadedModel, tokens: list[int], options: dict[str, Any]) -> None:
        import torch
        from transformers import TextStreamer

        network = loaded.network
        streamer = TextStreamer(loaded.tokenizer, skip_prompt=True, skip_special_tokens=True)
        streamer.on_finalized_text = lambda text, stream_end=False: self.output.put(text)

        def stopped(written: Any, *_: Any, **__: Any) -> Any:
            over = self.stop.is_set() or not threading.main_thread().is_alive()
            return torch.full(written.shape[:1], over, device=written.device)

        try:
            with loaded.generating:
                prompt = torch.tensor([tokens], device=network.device)
                (written,) = network.generate(
                    prompt,
                    attention_mask=torch.ones_like(prompt),
                    streamer=streamer,
                    stopping_criteria=[stopped],
                    num_beams=1,
                    pad_token_id=loaded.tokenizer.pad_token_id or loaded.tokenizer.eos_token_id,
                    **options,
                )
            self.output.put(
                written[1 if network.config.is_encoder_decoder else len(tokens) :].tolist()
            )
        except BaseException as error:
            self.output.put(error)


@functools.cache
def _load(model: str, device: str | None) -> _LoadedModel:
    """Load a model once for the process, and download it only if the cache lacks it."""
    try:
        import torch
        import transformers
    except ImportError as error:
        raise ConfigError(
            f"hf:{model} needs ragkit's `transformers` extra. Install that."
        ) from error

    def build(**options: bool) -> _LoadedModel:
        options["trust_remote_code"] = False
        seq2seq = transformers.AutoConfig.from_pretrained(model, **options).is_encoder_decoder
        kind = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
        place = device or ("cuda" if torch.cuda.is_available() else "cpu")
        dtype = torch.float32 if place == "cpu" else "auto"  # half precision is slow on most CPUs
        network, loading = kind.from_pretrained(
            model, use_safetensors=True, dtype=dtype, output_loading_info=True, **options
        )
        if loading["missing_keys"]:  # transformers would fill those in at random
            raise ModelError(f"{model} lacks weights for writing text. Choose a language model.")
        return _LoadedModel(
            network.to(place), transformers.AutoTokenizer.from_pretrained(model, **options)
        )

    try:
        try:
            return build(local_files_only=True)
        except (OSError, ValueError):
            return build()
    except (OSError, ValueError, RuntimeError, AssertionError) as error:
        raise ModelError(
            f"transformers cannot load {model}: {str(error).splitlines()[0]} "
            f"Check the name and the device. Offline, fetch it first with `hf download {model}`."
        ) from error


def _as_list(value: int | list[int] | None) -> list[int | None]:
    return list(value) if isinstance(value, list) else [value]
