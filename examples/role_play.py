"""A role play, from a Mustache template that loops over the characters.

RAGKIT_MODEL=ollama:llama3.2 python examples/role_play.py
"""

from ragkit import Session, get_model
from ragkit.prompts import ChatPromptTemplate, MessagesPlaceholder

STAGE = """You play these characters. Give each one short line.
{{#characters}}
- {{name}}, {{manner}}{{#secret}}, who hides that {{.}}{{/secret}}
{{/characters}}"""
CHARACTERS = [
    {"name": "The captain", "manner": "gruff & weary", "secret": "the map is lost"},
    {"name": "The cook", "manner": "cheerful"},
]

prompt = ChatPromptTemplate.from_messages(
    [("system", STAGE), MessagesPlaceholder("history"), ("human", "{{input}}")], "mustache"
)
scene = Session(prompt.partial(characters=CHARACTERS) | get_model())

for line in ("Where are we sailing?", "And what is for supper there?"):
    print(scene.invoke(line))
