import math
import random

import pytest

from ragkit.loaders import HtmlLoader
from ragkit.loaders.html import loader as html
from ragkit.loaders.limits import Limits, LoadOptions, using_options


@pytest.fixture(params=["lexbor", "beautifulsoup"])
def read(request):
    return lambda page: HtmlLoader(request.param)(
        page.encode() if isinstance(page, str) else page, "a.html"
    )


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (
            "<p>One\n  <b>tw</b>o &amp; <i>three</i></p><p>Four<br>five</p>",
            "One two & three\n\nFour\nfive",
        ),
        ("<p>a</p><script>b</script><style>c</style><!-- d --><p hidden>e</p>", "a"),
        ("<nav>Home page</nav><p>The text of it</p>", "The text of it"),
        ("<nav>Home<main>Never closed</main>", "Home\n\nNever closed"),
        (
            "<p>Run:</p><pre>\nif x:\n    <b>go</b>()\n\nend\n</pre>",
            "Run:\n\nif x:\n    go()\n\nend",
        ),
        ("<ul><li><p>tent</p></li><li>stove</li></ul>", "- tent\n\n- stove"),
        ("<dl><dt>port</dt><dd><p>5432</p></dd></dl>", "port\n5432"),
        ("<table><tr><th>a<th>b<th>c<tr><td><p>1</p><td><td>3</table>", "a | b | c\n1 | | 3"),
        ("<table><tr><td><h1>Title</h1><p>Text</p></td></tr></table>", "Title\n\nText"),
        ("<p>10<sup>6</sup> rows, the 4<sup>th</sup></p>", "10^6 rows, the 4th"),
        ('<head><script src="a.js"/></head><p>After XHTML</p>', "After XHTML"),
        ("<div>" * 3000 + "deep", "deep"),
        ("", ""),
        (
            "<p>Fee <del>10</del><ins>12</ins>, <s>99</s>79, re&shy;fund",
            "Fee 12, ~~99~~ 79, refund",
        ),
        ("2<sup>n</sup> <math><mfrac> <mn>1</mn> <mn>2</mn></mfrac></math>", "2^n 1/2"),
        (
            "<ol start=7><li>Term<ul><li>a</li></ul></li><li>Fee</li></ol>",
            "7. Term\n\n- a\n\n8. Fee",
        ),
        (
            "<table><tr><td rowspan=2>N</td><td colspan=2>a</td><td>b</td></tr><tr><td>1</td></tr>",
            "N | a | a | b\nN | 1",
        ),
        ("<div class=navbar><a href=/>Up</a></div><p>The text of it</p>", "The text of it"),
        ("<div class=navigation>Go west.</div><p>The text of it", "Go west.\n\nThe text of it"),
        ("<div role=tabpanel hidden>Mac</div><p>The text of it", "Mac\n\nThe text of it"),
    ],
    ids=lambda value: value[:24],
)
def test_layout(read, page, text):
    assert read(page).text == text


BODY = "<p>The warranty lasts two years from the day of delivery, and covers parts.</p>"
LINKS = "<a href=/a>Products</a> <a href=/b>About us</a>"


@pytest.mark.parametrize(
    "around",
    [
        f"<footer><p>© Acme</p>{LINKS}</footer>",
        "<div role=contentinfo>© Acme</div>",
        "<div id=footer>© Acme</div>",
        '<div class="dark site-footer">© Acme</div>',
        f"<header>Acme {LINKS}</header>",
        f"<ul class=drop-down-menu><li>{LINKS}</ul>",
        f"<div class=sidebar>{LINKS}</div>",
        "<div id=cookie-banner><p>We use cookies.</p></div>",
        "<a class=skip-link href=#main>Skip</a>",
    ],
)
def test_what_surrounds_the_content_is_left_out(read, around):
    assert read(around + BODY).text == read(BODY + around).text == read(BODY).text


@pytest.mark.parametrize(
    "part",
    [
        "<blockquote>Hi<footer>Kept</footer></blockquote>",
        "<article><footer>Kept</footer></article>",
        "<div class=card><div class=footer>Kept</div></div>",
        "<footer><ol class=footnotes><li>Kept</ol></footer>",
        f"<footer>Kept {'and never closed ' * 100}</footer>",
        f"<nav>Kept {'and never closed ' * 100}</nav>",
        f"<header><h1>Kept</h1>{LINKS}</header>",
        "<header>Kept, 3 May</header>",
        "<section id=footer><h2>Kept</h2></section>",
        "<ul class=menu><li><a href=/soup>Kept</a> 4.50</ul>",
        "<div class=sidebar><p>Kept, as a box in a book.</p></div>",
        "<form><p>Kept</p></form>",
        "<div class=has-footer>Kept</div>",
    ],
    ids=lambda part: part[:30],
)
def test_content_is_never_thrown_out_with_them(read, part):
    assert "Kept" in read(BODY * 20 + part).text


def test_large_script_does_not_make_an_unclosed_menu_look_small(read):
    assert "warranty" in read(f"<script>{'x' * 9000}</script><nav>{LINKS}{BODY}").text


@pytest.mark.parametrize(
    "page",
    [
        "<pre>if x:\n    go()\n\n\nend\n\n\n</pre>",
        "<pre><div>if x:</div><div>    go()\n\n\n</div><div>end</div></pre>",
        "<table><tr><td class=linenos><pre>1\n2</pre></td>"
        "<td><pre>if x:\n    go()\n\n\nend</pre></td></tr></table>",
    ],
    ids=["plain", "a box for each line", "numbered lines"],
)
def test_code_keeps_its_lines(read, page):
    assert read(f"{page}<p>After").text == "if x:\n    go()\n\n\nend\n\nAfter"


def test_tables_of_data_are_recorded_from_their_header(read):
    rows = "<tr><td colspan=2>Title</td></tr><tr><th>a</th><th>b</th></tr><tr><td>1<td>2</td></tr>"
    table = f"<table><caption>Fees</caption>{rows}</table>"
    document = read(f"<table><tr><td>Left</td><td>{table}</td></tr><tr><td>Below</td></tr></table>")
    assert [document.text[t.start : t.end] for t in document.tables] == ["a | b\n1 | 2"]


def test_heading_within_a_heading_is_part_of_it(read):
    document = read("<h2>One<table><tr><td><h2>Two</h2></td></tr></table></h2>")
    assert [heading.title for heading in document.headings] == ["One Two"]


def test_deep_nesting_is_judged_only_down_to_the_depth_limit(read):
    with using_options(LoadOptions(Limits(depth=10))):
        assert "Deep" in read(f"{BODY}{'<div>' * 10}<nav>Deep</nav><script>x").text
        assert read("<table><tr><td>" * 11 + "a</td><td>b").text == "a\n\nb"


def test_headings_and_metadata_are_kept(read):
    document = read(
        '<title> Staff\nbook </title><meta name="Author" content="HR">'
        '<h1>Leave<a class="headerlink">¶</a></h1><h2>Parental</h2>'
        '<div class="note"><h3>Note</h3><p>Ask early.</p></div><p>Twenty weeks.</p>'
    )
    assert document.metadata == {"format": "html", "title": "Staff book", "author": "HR"}
    assert [document.text[h.start : h.end] for h in document.headings] == ["Leave", "Parental"]
    assert document.location_at(document.text.index("Twenty")) == "Leave > Parental"


def test_declared_charset_is_used_unless_the_page_is_utf8(read):
    page = '<meta charset="koi8-r"><p>Да</p>'
    assert read(page.encode("koi8-r")).text == read(page.encode()).text == "Да"


def test_beautifulsoup_reads_what_lexbor_fails_on(monkeypatch):
    monkeypatch.setitem(html._ENGINES, "lexbor", lambda page: 1 / 0)
    document = HtmlLoader()(b"<p>Text</p>", "a.html")
    assert document.text == "Text"
    assert "BeautifulSoup read it" in document.warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_page_saved_on_windows_gives_the_same_text(read, encoding):
    page = "<META CHARSET=utf-8>\r\n<P>Café,\r\n5 &#8364;</P><PRE>a\r\n  b</PRE>"
    assert read(page.encode(encoding)).text == "Café, 5 €\n\na\n  b"


@pytest.mark.parametrize(
    ("row", "text"),
    [
        ('<td class="footer">Total<td class="footer">4,210', "Total | 4,210"),
        ("<td class=lineno>1</td><td class=nav><a href=/>Fund</a></td>", "1 | Fund"),
        ("<td>1<td hidden>2<td>3", "1 | | 3"),
        ("<td hidden>1</td><td>2</td>", "| 2"),
    ],
)
def test_data_cells_keep_their_columns(read, row, text):
    page = f"<table><tr><th>part</th><th>amount</th></tr><tr>{row}</table>"
    assert read(page).text == f"part | amount\n{text}"


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<h3>Refunds?</h3><div class=answer hidden>In 30 days</div>", "Refunds?\n\nIn 30 days"),
        (
            "<h3>Why?</h3><p hidden>a</p><p hidden>b</p><p>c</p><p hidden>d</p>",
            "Why?\n\na\n\nb\n\nc",
        ),
        ("<button aria-controls='x y'>Why?</button><p id=y hidden>So</p>", "Why?\n\nSo"),
        ("<h1>The shop</h1><nav hidden><a href=/>Up</a></nav>", "The shop"),
    ],
)
def test_hidden_answer_is_kept(read, page, text):
    assert read(page).text == text


def test_fraction_is_no_exponent(read):
    half = "<sup>1</sup>/<sub>2</sub>"
    document = read(f"<p>{half}, 5{half}, 6 {half}, m<sup>2</sup>/s</p><h2>Next</h2>")
    assert document.text == "1/2, 5 1/2, 6 1/2, m^2/s\n\nNext"
    assert document.headings[0].start == document.text.index("Next")


@pytest.mark.parametrize(
    ("opening", "text"),
    [
        ("<ol type=a><li>", "a. x\nb. y"),
        ("<ol type=I start=4><li>", "IV. x\nV. y"),
        ("<ol><li value=7>", "7. x\n8. y"),
        ("<ol start=1000><li>", "1000. x\n1001. y"),
    ],
)
def test_list_is_numbered_as_a_browser_shows_it(read, opening, text):
    assert read(f"{opening}x</li><li>y</li></ol>").text == text


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (
            "Name<input value=Ann><input type=hidden value=k><input type=password value=p>"
            "<input type=radio checked>Yes<select><option>A<option selected>B<option>C</select>",
            "Name Ann ☒ Yes B",
        ),
        (
            "<table><tr><td>Sync<img alt=new><td><img alt=No><td><svg><title>Yes</title></svg>"
            "<td><i aria-label=Soon></i></table>",
            "Sync | No | Yes | Soon",
        ),
        ("<table><tr><td><img alt=Logo><tr><td>Hello</table>", "Hello"),
        ("<table><tr><td>Pay<br>Tax<td>900<br>(80)</table>", "Pay | 900\nTax | (80)"),
        (
            "<a href=https://b.org/x>Book</a>, <a href=https://b.org/x>again</a>, <a href=/u>up</a>"
            ", <a href=https://www.c.org/>c.org</a>, <a href=mailto:a@c.org>Ann</a>",
            "Book (https://b.org/x), again, up, c.org, Ann (a@c.org)",
        ),
        ("<link rel=canonical href=https://b.org/a><a href=https://b.org/x>Own</a>", "Own"),
    ],
    ids=["form", "icons", "layout", "lines", "links", "own site"],
)
def test_what_shows_without_being_text_is_read(read, page, text):
    assert read(page).text == text


def test_formula_keeps_its_value(read):
    pick = random.Random(0)

    def make(depth):
        """Return a random formula in MathML, and its value."""
        if not depth:
            return f"<mn>{(number := pick.randint(2, 4))}</mn>", number
        (left, a), (right, b) = make(depth - 1), make(pick.randrange(depth))
        return pick.choice(
            [
                (f"<mrow>{left}<mo>+</mo>{right}</mrow>", a + b),
                (f"<mfrac>{left}{right}</mfrac>", a / b),
                (f"<msup>{left}<mn>2</mn></msup>", a**2),
                (f"<msqrt>{left}<mo>+</mo>{right}</msqrt>", (a + b) ** 0.5),
                (f"<mroot>{left}<mn>3</mn></mroot>", a ** (1 / 3)),
            ]
        )

    for markup, value in (make(3) for _ in range(60)):
        text = read(f"<math>{markup}</math>").text.replace("^", "**").replace("√", "sqrt")
        assert eval(text, {"sqrt": math.sqrt}) == pytest.approx(value), text
