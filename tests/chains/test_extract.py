import json
import re
from dataclasses import dataclass

import pytest
from pydantic import BaseModel

from ragkit import ConfigError, Document, ModelError
from ragkit.chains import ExtractChain
from ragkit.http.errors import AccessError
from ragkit.testing import ScriptedModel

BILLS = Document(
    "Invoice A-1 is for 1,200.50 euros.\n\nThanks. Invoice A-2 is for 7 euros.", "bills"
)


@dataclass
class Invoice:
    number: str
    total: float


def extracted(replies, documents=(BILLS,), schema=Invoice, **settings):
    model = ScriptedModel(replies, concurrency=1, **settings)
    return ExtractChain(model, schema).invoke(documents), model


def test_each_record_is_typed_and_has_its_own_sentence():
    good = '{"records": [{"number": "A-1", "total": 1200.5}, {"number": "A-2", "total": 7}]}'
    found, model = extracted(['[{"number": "A-1", "total": "a lot"}]', good])
    assert [record.value for record in found.records] == [Invoice("A-1", 1200.5), Invoice("A-2", 7)]
    assert [record.citation.quote[:11] for record in found.records] == [
        "Invoice A-1",
        "Invoice A-2",
    ]
    assert (found.usage.calls, found.warnings, found.records[0].source) == (2, [], "bills")
    assert "total: Input should be a valid number" in model.requests[1].text


def test_a_document_that_fails_is_reported_and_the_others_survive():
    documents = [Document("Noise.", "bad"), Document("None here.", "empty"), BILLS]
    found, _ = extracted(
        ["?", "?", "?", '{"records": []}', '{"number": "A-2", "total": 7}'], documents
    )
    assert ([problem.source for problem in found.failed], len(found.records)) == (["bad"], 1)
    assert found.warnings[0].startswith("No records came from bad.")


def test_a_record_that_is_nowhere_in_the_text_is_warned_of():
    found, _ = extracted(['[{"number": "Z-9", "total": 3}]'])
    assert found.records[0].citation.status == "referenced"
    assert "None of the values" in found.warnings[0]


def test_a_long_document_is_read_whole():
    found, model = extracted(lambda request: "[]", [BILLS.text * 200], context_window=1200)
    assert 200 <= sum(request.text.count("A-2") for request in model.requests) < 300
    assert found.records == found.failed == []


def read_invoices(request):
    """Read as a model does, which makes up what a part's boundary has cut off."""
    text = request.messages[-1].text
    found = re.findall(r"(?:Invoice (A-\d+)\.[^<]*?(?:totals (\d+)|(?=<)))|totals (\d+)", text)
    return json.dumps(
        [{"number": number or "unknown", "total": int(a or b or 0)} for number, a, b in found]
    )


@pytest.mark.parametrize("window", [1200, 1350, 1700])
@pytest.mark.parametrize("filler", [0, 3, 60], ids=["short", "longer", "past the overlap"])
def test_a_record_across_two_parts_comes_once_and_whole(window, filler):
    invoices = [Invoice(f"A-{n}", 1000 + n) for n in range(400 // (filler + 2))]
    entry = "Invoice {0.number}." + " It was sent by post." * filler + " It totals {0.total} euros."
    text = " ".join(map(entry.format, invoices))
    found, model = extracted(read_invoices, [text], context_window=window)
    assert len(model.requests) > 2
    assert [record.value for record in found.records] == invoices
    assert found.warnings == []
    assert all(
        text[it.citation.start : it.citation.end] == it.citation.quote for it in found.records
    )


def test_records_that_a_document_repeats_all_stay():
    text = "Invoice A-1. It totals 7 euros.\n" * 150
    found, model = extracted(read_invoices, [text, text], context_window=1200)
    assert len(model.requests) > 4
    assert [record.value for record in found.records] == [Invoice("A-1", 7)] * 300


def test_a_list_that_runs_over_several_parts_is_one_list():
    class Order(BaseModel):
        customer: str | None
        lines: list[Invoice]

    def read(request):
        customer = "Acme" if "Acme" in request.messages[-1].text else None
        return json.dumps([{"customer": customer, "lines": json.loads(read_invoices(request))}])

    lines = [Invoice(f"A-{n}", 1000 + n) for n in range(150)]
    text = "For Acme. " + " ".join(f"Invoice {it.number}. It totals {it.total}." for it in lines)
    found, model = extracted(read, [text], schema=Order, context_window=1400)
    assert len(model.requests) > 2
    assert [record.value for record in found.records] == [Order(customer="Acme", lines=lines)]


def test_nested_types_keep_their_definitions_at_the_root():
    class Order(BaseModel):
        lines: list[Invoice]

    found, model = extracted(['[{"lines": [{"number": "A-2", "total": 7}]}]'], schema=Order)
    assert found.records[0].value.lines == [Invoice("A-2", 7)]
    assert "Invoice" in model.requests[0].schema["$defs"]
    with pytest.raises(ConfigError, match="one record"):
        ExtractChain(model, list[Invoice])


def test_a_number_that_is_not_in_the_text_is_warned_of():
    found, _ = extracted(['[{"number": "A-1", "total": 1200.5}, {"number": "A-2", "total": 99}]'])
    assert found.warnings == ["A record from bills has 99, which its text does not. Check it."]


def test_a_refused_document_costs_only_itself_and_a_wrong_key_stops_the_calls():
    good, bills = '{"number": "A-2", "total": 7}', [BILLS] * 4
    found, model = extracted([ModelError("Refused."), good, AccessError("No credit.")], bills)
    assert (len(found.records), len(found.failed), len(model.requests)) == (1, 3, 3)
    with pytest.raises(AccessError):
        extracted([AccessError("Wrong key.")], bills)
