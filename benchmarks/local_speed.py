"""Time `local` beside llama.cpp, on the same weights and threads.

llama.cpp runs through `pip install llama-cpp-python`, which compiles it for this processor.

python benchmarks/local_speed.py granite-Q4_K_M.gguf granite-Q8_0.gguf
"""

import argparse
import time
from pathlib import Path
from statistics import median

from llama_cpp import Llama, llama_print_system_info

from ragkit.inference import defaults
from ragkit.inference.decoder.engine import Completion, Engine
from ragkit.inference.decoder.loading import find_checkpoint
from ragkit.inference.decoder.sampling import Sampler

_TEXT = (Path(__file__).parent.parent / "docs" / "guides" / "chains.md").read_text("utf-8")[:1200]
_TASKS = {
    "an answer": "What does each chain do? Answer in the words of the text.",
    "free text": "Write a long story about a ferry.",
}
_WRITTEN = 40


def time_local(engine: Engine, prompt: list[int]) -> tuple[float, float]:
    """Return the tokens read and written in a second."""
    network = engine.network()
    network.tokens.clear()
    started, completion = time.perf_counter(), Completion()
    list(engine.write(prompt, 1, Sampler(), None, Completion()))
    read = time.perf_counter()
    list(engine.write(prompt, _WRITTEN, Sampler(), None, completion))  # The prompt is cached.
    return len(prompt) / (read - started), completion.tokens / (time.perf_counter() - read)


def time_peer(peer: Llama, prompt: list[int]) -> tuple[float, float]:
    peer.reset()
    tokens, started = peer.generate(prompt, temp=0), time.perf_counter()
    next(tokens)
    read = time.perf_counter()
    for _ in range(_WRITTEN):
        next(tokens)
    return len(prompt) / (read - started), _WRITTEN / (time.perf_counter() - read)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("gguf", nargs="+", type=Path, help="The model, as llama.cpp converts it.")
    parser.add_argument("--model", default=defaults.LANGUAGE_MODEL)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    engine, started = Engine(find_checkpoint(given.model), 8, given.threads), time.perf_counter()
    engine.network()
    print(f"local loads in {time.perf_counter() - started:.1f} s")
    print(f"llama.cpp has {llama_print_system_info().decode()}")
    options = {"n_threads": given.threads, "n_threads_batch": given.threads, "verbose": False}
    systems = {"local": (time_local, engine)}
    systems |= {it.name: (time_peer, Llama(str(it), n_ctx=1024, **options)) for it in given.gguf}
    for task, request in _TASKS.items():
        turn = {"role": "user", "content": f"{_TEXT}\n\n{request}"}
        prompt = engine.encode(engine.template.render([turn]))
        runs = [[run(it, prompt) for run, it in systems.values()] for _ in range(given.runs)]
        for name, measured in zip(systems, zip(*runs, strict=True), strict=True):
            read, written = map(median, zip(*measured, strict=True))
            print(f"{name} reads {read:.1f} tokens a second, and writes {written:.1f} of {task}")


if __name__ == "__main__":
    main()
