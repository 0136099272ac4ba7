"""What the tests of the web page share."""

import pytest
from kit import pdf

playwright = pytest.importorskip("playwright.sync_api", reason="needs the dev extra")
expect = playwright.expect

FILLER = "\n".join(f"Berth {n} is for a trawler." for n in range(30))
RULES = pdf("The office opens at seven.", f"{FILLER}\nIce costs four euros a box.")
ICE = 'It is "four euros a box" [1].'
PHONE = {"viewport": {"width": 320, "height": 560}, "is_mobile": True, "has_touch": True}


def send(page, question):
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")
    return page.locator(".turn").last


def ask(page, question):
    turn = send(page, question)
    expect(turn).to_have_attribute("aria-busy", "false")
    return turn
