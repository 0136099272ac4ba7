import office
import pytest
from office import outline, spans

from ragkit.core.errors import LoadError
from ragkit.loaders.office.docx import DocxLoader


def read(body, **parts):
    return DocxLoader()(office.docx(body, **parts), "a.docx")


def run(text, look=""):
    return f"<w:r><w:rPr>{look}</w:rPr><w:t>{text}</w:t></w:r>"


def p(content, settings=""):
    return f"<w:p><w:pPr>{settings}</w:pPr>{content if '<' in content else run(content)}</w:p>"


def val(**settings):
    return "".join(f'<w:{name} w:val="{value}"/>' for name, value in settings.items())


def style(name, settings):
    return f'<w:style w:styleId="{name}">{settings}</w:style>'


def item(text, depth=0, num=1):
    return p(text, f"<w:numPr>{val(ilvl=depth, numId=num)}</w:numPr>")


def numbering(*levels):
    """Lists 1 and 2 share a scheme, and list 3 starts it anew."""
    lvls = "".join(
        f'<w:lvl w:ilvl="{depth}">{val(**{"start": 1, **level})}</w:lvl>'
        for depth, level in enumerate(levels)
    )
    anew = f'<w:lvlOverride w:ilvl="0">{val(startOverride=1)}</w:lvlOverride>'
    return f'<w:abstractNum w:abstractNumId="7">{lvls}</w:abstractNum>' + "".join(
        f'<w:num w:numId="{n}">{val(abstractNumId=7)}{anew * (n == 3)}</w:num>' for n in (1, 2, 3)
    )


def cell(content, settings=""):
    return f"<w:tc><w:tcPr>{settings}</w:tcPr>{content if '<' in content else p(content)}</w:tc>"


def table(*rows):
    return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in rows) + "</w:tbl>"


def field(code, result):
    mark = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
    return mark("begin") + code + mark("separate") + run(result) + mark("end")


CODE = "<w:r><w:instrText>PAGEREF x</w:instrText></w:r>"
CLAUSES = numbering(
    {"numFmt": "decimal", "lvlText": "%1."},
    {"numFmt": "decimal", "lvlText": "%1.%2"},
    {"numFmt": "lowerLetter", "lvlText": "(%3)"},
)


@pytest.mark.parametrize("dialect", [office.TRANSITIONAL, office.STRICT])
def test_text_and_metadata_in_either_dialect(dialect):
    document = read(p(run("Two ye") + run("ars")) + p("No more"), dialect=dialect, header=p("Acme"))
    assert document.text.startswith("Two years\n\nNo more")
    assert document.text.endswith("Acme")
    assert document.metadata == {"format": "docx", "title": "Terms", "author": "Ada"}


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (f"<w:del>{run('ten')}</w:del><w:ins>{run('two')}</w:ins>", "two"),
        (f"<w:moveFrom>{run('a')}</w:moveFrom><w:moveTo>{run('b')}</w:moveTo>", "b"),
        (f"<w:sdt><w:sdtPr/><w:sdtContent>{run('Ada')}</w:sdtContent></w:sdt>", "Ada"),
        (field(CODE, "12") + run(" on"), "12 on"),
        (field(CODE + field(CODE, "inner"), "outer"), "outer"),
        (run("seen") + run("hidden", "<w:vanish/>") + run("!", val(vanish=0)), "seen!"),
        (run("10") + run("1", val(vertAlign="superscript")) * 2, "10^11"),
        (run("1") + run("st", val(vertAlign="superscript")), "1st"),
        (run("old ", "<w:strike/>") + run("new"), "~~old~~ new"),
        (run("5 ") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + run("g"), "5 μg"),
        (run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "5 μg"),
        ("<w:r><w:t>a</w:t><w:tab/><w:t>b</w:t><w:br/><w:t>c</w:t></w:r>", "a\tb\nc"),
        (f"<w:ruby><w:rt>{run('とう')}</w:rt><w:rubyBase>{run('東')}</w:rubyBase></w:ruby>", "東"),
        (
            "<m:oMath><m:f><m:num><m:t>a+b</m:t></m:num><m:den><m:t>2</m:t></m:den></m:f></m:oMath>",
            "(a+b)/2",
        ),
        (
            '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:checked/></w:checkBox>'
            '</w:ffData></w:fldChar><w:fldChar w:fldCharType="end"/></w:r>' + run(" Yes"),
            "☒ Yes",
        ),
    ],
)
def test_paragraph_reads_as_word_shows_it(content, text):
    assert read(p(content)).text == text


def test_headings_go_by_outline_level_and_by_name_in_any_language():
    styles = (
        style("a", val(name="heading 1"))
        + style("b", val(name="Überschrift 2"))
        + style("c", val(name="Mine", basedOn="b"))
        + style("d", val(name="TOC Heading", basedOn="a") + f"<w:pPr>{val(outlineLvl=9)}</w:pPr>")
        + style("e", val(basedOn="e"))
    )
    body = "".join(p(name, val(pStyle=name)) for name in "abcde") + p("f", val(outlineLvl=2))
    document = read(body + p("A whole clause. " * 20, val(pStyle="a")), styles=styles)
    assert outline(document) == [(1, "a"), (2, "b"), (2, "c"), (3, "f")]


def test_clauses_are_numbered_as_word_shows_them():
    places = [(0, 1), (1, 1), (2, 1), (2, 1), (1, 1), (2, 1), (0, 2), (1, 2), (0, 3), (0, 3)]
    document = read("".join(item("x", *place) for place in places), numbering=CLAUSES)
    labels = document.text.replace("x", "").split()
    assert labels == "1. 1.1 (a) (b) 1.2 (a) 2. 2.1 1. 2.".split()


@pytest.mark.parametrize(
    ("level", "label"),
    [
        ({"numFmt": "upperRoman", "lvlText": "Article %1", "start": 14}, "Article XIV"),
        ({"numFmt": "upperLetter", "lvlText": "%1)", "start": 28}, "BB)"),
        ({"numFmt": "chineseCounting", "lvlText": "第%1条", "start": 21}, "第二十一条"),
        ({"numFmt": "ordinal", "lvlText": "%1", "start": 12}, "12th"),
        ({"numFmt": "upperRoman", "lvlText": "%1", "start": 4, "isLgl": 1}, "4"),
        ({"numFmt": "lowerLetter", "lvlText": "%1", "start": 10**12}, str(10**12)),
        ({"numFmt": "bullet", "lvlText": "\uf0b7"}, "-"),
    ],
)
def test_number_formats(level, label):
    assert read(item("x"), numbering=numbering(level)).text == f"{label} x"


def test_heading_gets_its_number_from_its_style_unless_it_opts_out():
    settings = f"<w:pPr><w:numPr>{val(numId=1)}</w:numPr></w:pPr>"
    body = p("Scope", val(pStyle="h")) + p(
        "Annex", val(pStyle="h") + f"<w:numPr>{val(numId=0)}</w:numPr>"
    )
    document = read(body, styles=style("h", val(name="heading 1") + settings), numbering=CLAUSES)
    assert outline(document) == [(1, "1. Scope"), (1, "Annex")]


def test_deleted_clause_takes_no_number():
    settings = f"<w:numPr>{val(numId=1)}</w:numPr><w:rPr><w:del/></w:rPr>"
    body = item("a") + p(f"<w:del>{run('b')}</w:del>", settings) + item("c")
    assert read(body, numbering=CLAUSES).text == "1. a\n2. c"


def test_notes_follow_their_paragraph_or_table():
    footnote, endnote = (f'<w:r><w:{k}noteReference w:id="2"/></w:r>' for k in ("foot", "end"))
    document = read(
        p(run("Fee") + footnote + run(" due")) + table(cell("a") + cell(p(run("b") + endnote))),
        footnotes=f'<w:footnote w:id="2">{p(run("Net") + footnote)}</w:footnote>',
        endnotes=f'<w:endnote w:id="2">{p("Gross")}</w:endnote>',
    )
    assert document.text == "Fee[^1] due\n\n[^1]: Net\n\na | b[^2]\n\n[^2]: Gross"


def test_text_box_comes_once_and_does_not_split_its_sentence():
    box = f"<w:txbxContent>{p('Boxed')}</w:txbxContent>"
    both = f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    anchor = f"<w:r><mc:AlternateContent>{both}</mc:AlternateContent></w:r>"
    assert read(p(run("One ") + anchor + run("two"))).text == "One two\n\nBoxed"


def test_cell_merged_down_is_repeated_and_columns_stay_in_place():
    body = table(
        cell("a") + cell("b") + cell("c"),
        cell("wide", val(gridSpan=2)) + cell("tall", val(vMerge="restart")),
        f"<w:trPr>{val(gridBefore=1)}</w:trPr>" + cell("d") + cell("tall", "<w:vMerge/>"),
        "<w:trPr><w:del/></w:trPr>" + cell("gone"),
        cell("e") + cell(table(cell("1") + cell("2"), cell("3") + cell("4"))),
    )
    assert spans(read(body), "tables") == ["a | b | c\nwide | | tall\n| d | tall\ne | 1, 2; 3, 4"]


def test_table_that_lays_out_the_page_keeps_its_headings():
    document = read(table(cell(p("Skills", val(outlineLvl=0)) + p("Welding")) + cell("Leeds")))
    assert (document.text, document.tables) == ("Skills\n\nWelding\n\nLeeds", ())
    assert outline(document) == [(1, "Skills")]


def test_huge_span_stays_small():
    assert len(read(table(cell("a", val(gridSpan=10**12)) + cell("b"))).text) < 200


def test_headers_and_footers_come_once_and_last_without_page_numbers():
    document = read(p("Body"), header1=p("Acme"), header2=p("Acme"), footer=p("Page 1 of 9"))
    assert document.text == "Body\n\nHeaders and footers\n\nAcme"


def test_smart_art_is_an_outline():
    body = p('<w:r><dgm:relIds r:dm="art"/></w:r>')
    assert read(body, files={"art.xml": office.smart_art()}).text == "- Chief\n  - Legal\n  - Sales"


def test_imported_html_is_read():
    document = read('<w:altChunk r:id="x"/>', files={"x.html": "<h2>Fees</h2><p>Ten</p>"})
    assert (document.text, outline(document)) == ("Fees\n\nTen", [(2, "Fees")])


def test_document_without_text_says_so():
    assert "a.docx holds no text" in read(p("<w:r><w:drawing/></w:r>")).warnings[0]


def test_other_package_is_refused():
    with pytest.raises(LoadError, match=r"a\.docx is damaged \(it holds no document\)"):
        DocxLoader()(office.pptx(""), "a.docx")


def test_style_based_on_the_title_is_no_heading():
    styles = style("t", val(name="Title")) + style("by", val(name="Author", basedOn="t"))
    document = read(p("Terms", val(pStyle="t")) + p("Ada", val(pStyle="by")), styles=styles)
    assert outline(document) == [(1, "Terms")]
