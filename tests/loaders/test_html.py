import pytest

from ragkit.loaders import HtmlLoader, html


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
            "N | a | | b\n| 1",
        ),
        ("<div class=navbar><a href=/>Up</a></div><p>The text of it</p>", "The text of it"),
        ("<div class=navigation>Go west.</div><p>The text of it", "Go west.\n\nThe text of it"),
        ("<div role=tabpanel hidden>Mac</div><p>The text of it", "Mac\n\nThe text of it"),
    ],
    ids=lambda value: value[:24],
)
def test_layout(read, page, text):
    assert read(page).text == text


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
