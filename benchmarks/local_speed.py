"""Time `local` beside Ollama, which must serve the same model, on the same number of threads.

python benchmarks/local_speed.py --ollama granite --url http://127.0.0.1:11434
"""

import argparse
import resource
import time
from pathlib import Path
from statistics import median

from ragkit import get_model
from ragkit.llms import Model

_TEXT = (Path(__file__).parent.parent / "docs" / "guides" / "chains.md").read_text("utf-8")[:1500]


def speeds(model: Model, run: int) -> tuple[float, float]:
    """Return the tokens read and written in a second. Each run's prompt has another start."""
    prompt = [("system", f"{run}: {_TEXT}"), ("user", "Write a long essay about this.")]
    started = time.perf_counter()
    usage = model.bind(max_tokens=1).invoke(prompt).usage
    read = time.perf_counter()
    written = model.bind(max_tokens=48).invoke(prompt).usage.output_tokens  # The prompt is cached.
    return usage.input_tokens / (read - started), written / (time.perf_counter() - read)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="local")
    parser.add_argument("--ollama", required=True, help="The model's name in Ollama.")
    parser.add_argument("--url", required=True)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    options = {"num_thread": given.threads}
    models = [
        get_model(given.model, threads=given.threads),
        get_model(f"ollama:{given.ollama}", base_url=given.url, context_window=4096, extra=options),
    ]
    started = time.perf_counter()
    models[0]._load()
    print(f"{given.model} loads in {time.perf_counter() - started:.1f} s")
    models[1].bind(max_tokens=1).invoke("Hi")
    runs = [[speeds(model, run) for model in models] for run in range(given.runs)]
    for model, measured in zip(models, zip(*runs, strict=True), strict=True):
        read, written = map(median, zip(*measured, strict=True))
        print(f"{model.name} reads {read:.1f} tokens a second, and writes {written:.1f}")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
