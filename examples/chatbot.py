"""A streaming chatbot. It recalls a user's earlier sessions, and never another user's.

RAGKIT_MODEL=ollama:llama3.2 python examples/chatbot.py
"""

from ragkit import Session, get_model
from ragkit.memory import InMemoryHistory, Recall, TokenBudget
from ragkit.prompts import ChatPromptTemplate, MessagesPlaceholder

prompt = ChatPromptTemplate.from_messages(
    [("system", "Reply in one sentence."), MessagesPlaceholder("history"), ("human", "{input}")]
)
bot = prompt | get_model()
history, recall = InMemoryHistory(), Recall()  # SqliteHistory("chat.db") outlasts the process

for user, id, message in [
    ("mei", "monday", "My dog is called Biscuit."),
    ("mei", "friday", "What is my dog called?"),
    ("omar", "friday", "What is my dog called?"),
]:
    session = Session(
        bot, history=history, id=id, user=user, memory=TokenBudget(2000), recall=recall
    )
    print(f"To {user} on {id}: ", end="")
    for text in session.stream(message):
        print(text, end="", flush=True)
    print()
