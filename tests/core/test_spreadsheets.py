import io

import openpyxl
from hypothesis import example, given
from hypothesis import strategies as st

from ragkit.core.spreadsheets import format_spreadsheet


def read_back(rows):
    return openpyxl.load_workbook(io.BytesIO(format_spreadsheet("xlsx", "Review", rows))).active


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1))
@example('=HYPERLINK("http://example.com")')
@example("#N/A")
@example("007")
@example("<r><t>rich</t></r>")
def test_a_text_in_a_workbook_stays_that_text(text):
    sheet = read_back([["Head", "Sum"], [text, 2.5]])
    assert [(it.value, it.data_type) for it in sheet[2]] == [(text, "s"), (2.5, "n")]


def test_what_a_workbook_cannot_hold_is_marked():
    _, (odd, long) = read_back([["A", "B"], ["a\x00b\ud800\uffff", "x" * 40_000]]).values
    assert (odd, len(long), long[-1]) == ("a\ufffdb\ufffd\ufffd", 32_767, "…")
