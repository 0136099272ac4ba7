"""Word processors store list numbers and symbol fonts as codes, which are spelled out here."""

_ROMAN = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        "m cm d cd c xc l xl x ix v iv i".split(),
        strict=True,
    )
)
_ALPHABETS = {
    "a": "abcdefghijklmnopqrstuvwxyz",
    "а": "абвгдежзиклмнопрстуфхцчшщыэюя",
    "①": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "甲": "甲乙丙丁戊己庚辛壬癸",
    "가": "가나다라마바사아자차카타파하",
}
_SYMBOL = {
    **dict(enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_", 0x20)),
    **dict(enumerate("‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼", 0x60)),
    **dict(enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…", 0xA0)),
    **dict(enumerate("ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑", 0xC0)),
    0xF2: "∫",
}
_WINGDINGS = dict(zip(b"\x6f\x71\xa8\x78\xfb\xfc\xfd\xfe\xdf\xe0\xe8", "☐☐☐☒✗✓☒☑←→→", strict=True))


def numeral(number: int, like: str) -> str:
    """Write a number in the series that begins with `like`, such as 1, 01, 1st, a, I, 一 or ①."""
    if not 0 < number < 4000:
        return str(number)
    if like != like.lower():
        return numeral(number, like.lower()).upper()
    if alphabet := _ALPHABETS.get(like):
        rounds, place = divmod(number - 1, len(alphabet))
        return alphabet[place] * (rounds + 1)
    if like == "i":
        value, letters = next(pair for pair in _ROMAN if pair[0] <= number)
        return letters + (numeral(number - value, "i") if number > value else "")
    if like == "一" and number < 100:
        tens, ones = (" 一二三四五六七八九"[digit].strip() for digit in divmod(number, 10))
        return f"{tens.strip('一')}十{ones}" if tens else ones
    if like == "1st":
        endings = {} if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
        return f"{number}{endings.get(number % 10, 'th')}"
    return f"{number:02}" if like == "01" else str(number)


def symbol(code: int, font: str) -> str:
    """Return the character for a code in a symbol font. An ornament becomes a bullet."""
    known = {"Symbol": _SYMBOL, "Wingdings": _WINGDINGS}.get(font, {})
    return " " if code & 0xFF == 0x20 else known.get(code & 0xFF, "•")


def is_symbolic(font: str) -> bool:
    return font == "Symbol" or font.startswith(("Wingdings", "Webdings"))


def decode_symbol_font(text: str, font: str) -> str:
    """Decode text in a symbol font, which Office stores as typed or from U+F000 on."""
    typed = is_symbolic(font)
    if text.isascii() and not typed:
        return text
    return "".join(
        symbol(ord(c), font) if "\uf020" <= c <= "\uf0ff" or (typed and " " < c <= "~") else c
        for c in text
    )
