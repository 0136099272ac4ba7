import pytest

from ragkit.loaders.tables.grid import Merge
from ragkit.loaders.tables.stacked import split_stacked_rows

HEADER = ["Item", "Sum"]


@pytest.mark.parametrize(
    ("row", "rows"),
    [
        (["Pay\nTax", "900\n80"], [["Pay", "900"], ["Tax", "80"]]),
        (["Costs\nPay\nTax\n", "\n9 kg\n8 kg"], [["Costs", ""], ["Pay", "9 kg"], ["Tax", "8 kg"]]),
        (["North", "Pay\nTax", "9\n8"], [["North", "Pay", "9"], ["North", "Tax", "8"]]),
        (["Pay\nTax", "9\n8", "17"], [["Pay", "9", "17"], ["Tax", "8", ""]]),
        (["Pay after\ntax", "820"], [["Pay after tax", "820"]]),
        (["Pay\nand\nTax", "9\n8"], [["Pay and Tax", "9 8"]]),
        (["Ann Lee\nMain Road", "Bo Li\nHill Way"], [["Ann Lee Main Road", "Bo Li Hill Way"]]),
    ],
)
def test_lines_become_rows_only_beside_as_many_figures(row, rows):
    assert split_stacked_rows([HEADER, row], []) == ([HEADER, *rows], [])


def test_merges_move_with_their_rows():
    rows = [["North", "Pay\nTax", "9\n8"], ["", "Fee", "1"], ["Note", "", ""]]
    _, merges = split_stacked_rows(rows, [Merge(0, 0, 2, 1), Merge(2, 0, 1, 3)])
    assert merges == [Merge(0, 0, 3, 1), Merge(3, 0, 1, 3)]
