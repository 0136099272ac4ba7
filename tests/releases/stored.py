"""The sample index and chat history that a release writes, and how their contents are recorded.

The tests name these files and passwords in every frozen release, so add to them but change none.
"""

import io
import json
import os
import secrets
from contextlib import contextmanager
from dataclasses import asdict
from email.message import EmailMessage
from pathlib import Path

from kit import WordEmbedder, pdf, write
from office import docx
from openpyxl import Workbook
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from ragkit import Agent, Document, Library, Message, Session, tool
from ragkit.llms import ToolCall
from ragkit.loaders import CsvLoader, Limits
from ragkit.testing import ScriptedModel

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
WIDTH = 64
PASSWORD = "open sesame"
ATTACHMENT_PASSWORD = "swordfish"
LOW_LIMITS = Limits(unpacked_megabytes=1)
CSV_LOADER = CsvLoader("|")
SCHEMA_PLACEHOLDER = "frozen_schema"
MODIFIED = 1_700_000_000
USERS = (None, "mei", "zoë")

# Each has one clear best hit, so that a better ranking still finds it.
SEARCHES = [
    {"query": "parental", "mode": "keyword"},
    {"query": "cafe creme", "mode": "keyword"},
    {"query": "Wohnung kündigen", "mode": "keyword"},
    {"query": "保修", "mode": "keyword"},
    {"query": '"late fee"', "mode": "keyword"},
    {"query": "salary director", "mode": "keyword"},
    {"query": "Parental leave lasts 20 weeks at full pay", "mode": "dense"},
    {"query": "The printer on the third floor jams", "mode": "dense"},
    {"query": "Laptops are replaced every three years", "mode": "hybrid"},
    {"query": "sales of bicycles", "mode": "hybrid", "where": {"year": {"$gte": 2024}}},
    {"query": "printer", "mode": "hybrid", "where": {"tags": "urgent"}},
]


def write_folder(folder):
    """Write a file of each kind that leaves its own trace in an index."""
    secret = pdf("The merger closes in October.", encrypt=ATTACHMENT_PASSWORD)
    large = docx(_paragraph("The warehouse holds 900 pallets.") + " " * 1_100_000)
    files = {
        "handbook.pdf": pdf(
            "Holidays\nEveryone has 25 days off a year.",
            "Parental leave\nParental leave lasts 20 weeks at full pay.",
            outline=[("Holidays", 0, 1), ("Parental leave", 1, 2)],
        ),
        "rates.pdf": _pdf_with_columns(),
        "scan.pdf": _pdf_with_scan(),
        "locked.pdf": pdf("The salary of a director is 90,000 euros.", encrypt=PASSWORD),
        "mail/locked.eml": _mail("Plans", "merger.pdf", secret),
        "mail/large.eml": _mail("Stock", "stock.docx", large),
        "equipment.docx": _docx_with_table(),
        "sales.xlsx": _workbook(),
        "staff.csv": "name, first name|desk\nOkafor, Ada|12\nLindqvist, Bo|14\n",
        "fees.md": (
            "---\ntitle: Fees\ntags: [money, rules]\n---\n# Fees\n\n## Late\n\n"
            "The late fee is 5 € 🐈.\n\n| Days | Euros |\n|---|---|\n| 7 | 5 |\n| 30 | 20 |\n"
        ),
        "menu.txt": "The café serves crème brûlée for 4 € – “délicieux”.".encode("cp1252"),
        "verträge/miete.txt": (
            "Die Mieter können die Wohnungen mit einer Frist von drei Monaten kündigen. "
            "Die Kaution wird nach dem Auszug zurückgezahlt, wenn es keine Schäden gibt."
        ),
        "broken.pdf": b"%PDF-1.7\nThe rest was lost.",
        "firmware.bin": bytes(range(256)),
        "metadata.csv": "source,team,year,public\nhandbook.pdf,people,2021,true\nsales.xlsx,,2024,",
    }
    write(folder, files)
    for name in files:
        os.utime(folder / name, (MODIFIED, MODIFIED))


def write_index(folder, index):
    """Index the folder, and leave a scanned page, a vector and a removal to be finished later."""
    with Library(
        folder,
        index=index,
        embedder=WordEmbedder(width=WIDTH),
        loaders={".csv": CSV_LOADER},
        metadata=folder / "metadata.csv",
        limits=LOW_LIMITS,
        password=PASSWORD,
    ) as library:
        library.sync(embed="quick")  # which does no OCR
        metadata = {"tags": ["urgent", "office"], "cost": 12.5}
        library.add(Document("The printer on the third floor jams.", "ticket/81", metadata))
        library.add(Document("This ticket was withdrawn.", "ticket/80"))
        library.remove("ticket/80")
        library.add(Document("保修期为两年。", "ticket/82"), embed="none")


def write_history(history, library):
    """Hold conversations of several users: a cited answer, a tool call and a provider's data."""

    @tool
    def days_left(name: str) -> int:
        """Count a person's remaining days off."""
        return 11

    cited = ScriptedModel(['It lasts "20 weeks" [1].'])
    qa = library.qa(cited, k=1, mode="keyword", rerank=False)
    answer = Session(qa, history=history, id="leave", user="mei").invoke("Parental leave?")
    assert [citation.status for citation in answer.citations] == ["quoted"]

    calling = ScriptedModel([ToolCall("days_left", {"name": "Mei"}), "You have 11 days."])
    agent = Agent(calling, [days_left])
    Session(agent, history=history, id="days", user="mei").invoke("How many days have I left?")

    signed = Message("assistant", "Oui.", provider_data={"anthropic": {"signature": "c2ln"}})
    history.session("leave", user="zoë").add_messages([("user", "Naïve 🐈\n保修?"), signed])
    history.add_messages([("system", "Be brief."), ("user", "Hello."), ("assistant", "Hello.")])


def read_documents(library):
    return {source: _plain(library.document(source)) for source in library.sources()}


def read_status(library):
    return _plain(library.status())


def read_chunks(library):
    """Return every chunk that has a vector, in the order of the documents."""
    hits = library.search("all", library.status().chunks, mode="dense", rerank=False)
    return [
        {name: getattr(hit, name) for name in ("source", "start", "end", "location", "context")}
        for hit in sorted(hits, key=lambda hit: (hit.source, hit.start))
    ]


def read_best_hit(library, search):
    """Return the first hit. Only a dense score is kept: it is a cosine, and so is never tuned."""
    hit = _plain(library.search(**search, k=1, rerank=False)[0])
    del hit["id"]
    if search["mode"] != "dense":
        del hit["score"]
    return hit


def read_sessions(history):
    return [
        {"user": user, "id": id, "messages": [_plain(m) for m in own.session(id).messages]}
        for user in USERS
        for own in [history.session(user=user)]
        for id in own.sessions()
    ]


@contextmanager
def scratch_schema(server):
    """Give a connection and an unused schema name. Schemas that begin with it are dropped after."""
    import psycopg

    schema = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(server, autocommit=True) as db:
        try:
            yield db, schema
        finally:
            query = "SELECT nspname FROM pg_namespace WHERE starts_with(nspname, %s)"
            for (name,) in db.execute(query, [schema]).fetchall():
                db.execute(f"DROP SCHEMA {name} CASCADE")


def _plain(value):
    return json.loads(json.dumps(asdict(value)))


def _pdf_with_columns():
    file = io.BytesIO()
    canvas = Canvas(file)
    canvas.drawString(72, 720, "Travel is repaid at these rates.")
    rows = [("City", "Hotel", "Meals"), ("Lisbon", "110", "35"), ("Oslo", "190", "60")]
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            canvas.drawString(72 + 140 * column, 680 - 18 * row, cell)
    canvas.save()
    return file.getvalue()


def _pdf_with_scan():
    picture = Image.new("L", (600, 200), 255)
    font = ImageFont.load_default(40)
    ImageDraw.Draw(picture).text((30, 70), "The boiler was inspected", fill=0, font=font)
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=(600, 200))
    canvas.drawString(72, 100, "The signed certificate follows on the next page.")
    canvas.showPage()
    canvas.drawImage(ImageReader(picture), 0, 0, 600, 200)
    canvas.save()
    return file.getvalue()


def _mail(subject, name, attachment):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "ada@example.com", "bo@example.com", subject
    mail["Date"] = "Tue, 14 Nov 2023 09:30:00 +0000"
    mail.set_content(f"{subject} as promised.")
    mail.add_attachment(attachment, "application", "octet-stream", filename=name)
    return mail.as_bytes()


def _paragraph(text, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>"


def _docx_with_table():
    rows = ""
    for cells in [("Item", "Budget"), ("Screen", "300"), ("Chair", "450")]:
        rows += "<w:tr>" + "".join(f"<w:tc>{_paragraph(cell)}</w:tc>" for cell in cells) + "</w:tr>"
    heading = _paragraph("Equipment", '<w:outlineLvl w:val="0"/>')
    sentence = _paragraph("Laptops are replaced every three years.")
    return docx(f"{heading}{sentence}<w:tbl>{rows}</w:tbl>")


def _workbook():
    workbook, file = Workbook(), io.BytesIO()
    workbook.active.title = "Sales"
    for row in [("Product", "Units"), ("Bicycles", 120), (), ("Helmets", 75.5)]:
        workbook.active.append(row)
    workbook.save(file)
    return file.getvalue()
