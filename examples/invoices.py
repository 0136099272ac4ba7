"""Invoices become typed records. A reply that does not fit the type goes back for repair.

RAGKIT_MODEL=ollama:llama3.2 python examples/invoices.py
"""

import datetime
from dataclasses import dataclass

from ragkit import Document, get_model
from ragkit.chains import ExtractChain


@dataclass
class Invoice:
    number: str
    euros: float
    due: datetime.date


mail = [
    Document("Invoice A-17 from Birch Glass: 1,240.50 euros, due on 3 March 2027.", "birch.txt"),
    Document("Please pay invoice 0092 (86 euros) by 15 January 2027. Thank you!", "post.txt"),
]

found = ExtractChain(get_model(), Invoice).invoke(mail)
for record in found.records:
    print(f"{record.source}: {record.value.number}, {record.value.euros:.2f}, {record.value.due}")
print(f"{found.usage.calls} calls", *found.warnings, sep="\n")
