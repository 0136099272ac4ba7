import pytest

from ragkit.loaders.metadata_columns import column_warnings, parse_column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["05/03/2024", "17/11/2024"], ["2024-03-05", "2024-11-17"]),
        (["05/03/2024", "11/17/2024"], ["2024-05-03", "2024-11-17"]),
        (["05.03.2024"], ["2024-03-05"]),
        (["$1,250.50", "$80", "($5)"], [1250.5, 80, -5]),
        (["1250,50", "1.200"], [1250.5, 1200]),
        (["00120", "00455"], ["00120", "00455"]),
    ],
)
def test_column_shows_how_to_read_its_cells(cells, values):
    assert list(parse_column(cells)) == values
    assert column_warnings({str(n): {"it": value} for n, value in enumerate(values)}) == []


@pytest.mark.parametrize("cells", [["05/03/2024", "06/04/2024"], ["1,200", "3,400"], ["$5", "€6"]])
def test_column_that_can_be_read_in_two_ways_stays_text_with_a_warning(cells):
    assert parse_column(cells) == cells
    (warning,) = column_warnings({str(n): {"it": cell} for n, cell in enumerate(cells)})
    assert "stays text" in warning
