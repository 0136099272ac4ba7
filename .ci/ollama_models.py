"""Imports the tests' two small models from the hub into the Ollama at OLLAMA_HOST."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from huggingface_hub import snapshot_download

# With more threads than free cores, Ollama's wait for each other and it becomes many times slower.
CHAT_ML = """TEMPLATE \"\"\"{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
\"\"\"
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
"""
MODELS = {
    "smollm2": ("HuggingFaceTB/SmolLM2-360M-Instruct", CHAT_ML),
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", ""),
}
FILES = ["*.json", "*.txt", "model.safetensors"]


def lift_pooling(folder: Path) -> None:
    """`ollama create` flattens folders, and would take the pooling's config for the model's."""
    if (pooling := folder / "1_Pooling").exists():
        configs = [json.loads((each / "config.json").read_text()) for each in (folder, pooling)]
        (folder / "config.json").write_text(json.dumps(configs[0] | configs[1]))
        modules = folder / "modules.json"
        modules.write_text(modules.read_text().replace("1_Pooling", "."))
        shutil.rmtree(pooling)


for name, (repository, settings) in MODELS.items():
    fetched = snapshot_download(repository, allow_patterns=FILES, ignore_patterns=["onnx/*"])
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(fetched, Path(scratch, name))  # Ollama follows no links
        lift_pooling(folder)
        Path(scratch, "Modelfile").write_text(f"FROM {folder}\n{settings}")
        done = subprocess.run(["ollama", "create", name], cwd=scratch, capture_output=True)
        assert done.returncode == 0, done.stderr[-2000:]
