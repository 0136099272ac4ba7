"""A program pins its prompt, so that a newer version changes nothing until it is chosen.

RAGKIT_MODEL=ollama:llama3.2 python examples/pinned_prompt.py
"""

import tempfile

from ragkit import get_model
from ragkit.chains import LLMChain
from ragkit.prompts import PromptHub

with tempfile.TemporaryDirectory() as folder:
    hub = PromptHub(folder)
    pinned = hub.save("explain", "Explain {topic} in one sentence.")
    hub.save("explain", "Explain {topic} in one line of verse.")

    for version in (pinned, None):
        chain = LLMChain(hub.load("explain", version), get_model())
        print(f"Version {version or 'newest'}: {chain.invoke('the tides')}")
