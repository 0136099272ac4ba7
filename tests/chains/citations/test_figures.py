"""Each number of a written answer is in a cited passage, or is computed from such numbers."""

import pytest

from ragkit import Document
from ragkit.chains import StuffChain
from ragkit.testing import ScriptedModel

DOCUMENTS = [
    Document("Sales were 1,300 in 2023 and 1,820 in 2024. Assets are $9,583 million.", "a"),
    Document("The lease runs for twelve months, from 18.09.2025. The rent is 950.", "b"),
]


def answered(reply):
    model = ScriptedModel([f'{reply} "Sales were" [1]'])
    return StuffChain(model).invoke({"question": "How did we do?", "documents": DOCUMENTS})


@pytest.mark.parametrize(
    ("reply", "calculation"),
    [
        ("They were 1820 in 2024.", None),
        ("Assets are $9.6 billion.", None),
        ("1. It runs 12 months from 18 September 2025 [2].", None),
        ("They grew by 1,820 - 1,300 = 520.", "1820 - 1300"),
        ("From 1,300 to 1,820 is a rise of 520.", "1300 - 1820"),
        ("They grew by (1,820 - 1,300) / 1,300 = 40%.", "(1820 - 1300) / 1300"),
    ],
)
def test_a_supported_figure(reply, calculation):
    answer = answered(reply)
    assert (answer.warnings, answer.confident) == ([], True)
    assert bool(answer.calculation) == bool(calculation)
    assert set((calculation or "").split()) <= set((answer.calculation or "").split())


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("They were 1,830 in 2024.", "1,830"),
        ("The rent is 950.", "950"),  # Its passage was shown, but is not cited.
        ("Assets are $9.9 billion.", "9.9"),
        ("They grew by 1,820 - 1,300 = 620.", "620"),
        ("They grew by 1,900 - 1,300 = 600.", "600"),
    ],
)
def test_any_other_is_named(reply, number):
    answer = answered(reply)
    (warning,) = answer.warnings
    assert (number in warning, answer.confident) == (True, False)
