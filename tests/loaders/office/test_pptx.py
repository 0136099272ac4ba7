import office
import pytest
from office import outline, spans

from ragkit.loaders.office.pptx import PptxLoader


def read(*slides, **parts):
    return PptxLoader()(office.pptx(*slides, **parts), "a.pptx")


def p(text, settings=""):
    return f"<a:p>{settings}<a:r><a:t>{text}</a:t></a:r></a:p>"


def shape(content, role=None):
    placeholder = f'<p:nvSpPr><p:nvPr><p:ph type="{role}"/></p:nvPr></p:nvSpPr>' if role else ""
    body = content if "<" in content else p(content)
    return f"<p:sp>{placeholder}<p:txBody>{body}</p:txBody></p:sp>"


def points(tag, cache, values, code="General"):
    listed = "".join(f'<c:pt idx="{n}"><c:v>{v}</c:v></c:pt>' for n, v in enumerate(values))
    return f"<c:{tag}><c:{cache}><c:formatCode>{code}</c:formatCode>{listed}</c:{cache}></c:{tag}>"


def test_slides_are_pages_in_the_order_shown_and_an_empty_one_keeps_its_number():
    document = read(shape("one"), "", shape("three"))
    assert spans(document, "pages") == ["one", "", "three"]
    assert document.location_at(document.text.index("three")) == "slide 3"
    assert document.metadata == {"format": "pptx", "title": "Terms", "author": "Ada"}


def test_title_comes_first_as_a_heading_and_slide_numbers_are_left_out():
    document = read(shape("Body") + shape("7", "sldNum") + shape("Plan", "title"))
    assert (document.text, outline(document)) == ("Plan\n\nBody", [(1, "Plan")])


def test_groups_are_read_at_any_depth():
    assert read(f"<p:grpSp>{shape('a')}<p:grpSp>{shape('b')}</p:grpSp></p:grpSp>").text == "a\n\nb"


def test_speaker_notes_are_on_their_slide():
    document = read(shape("a"), shape("b"), notes=shape("Smile", "body") + shape("1", "sldNum"))
    assert spans(document, "pages") == ["a\n\nSpeaker notes: Smile", "b"]


def test_numbered_lists_count_by_level():
    outer = '<a:pPr><a:buAutoNum type="arabicPeriod" startAt="3"/></a:pPr>'
    inner = '<a:pPr lvl="1"><a:buAutoNum type="alphaLcParenR"/></a:pPr>'
    body = "".join(p("x", settings) for settings in (outer, inner, inner, outer, inner))
    assert read(shape(body)).text == "3. x\n  a) x\n  b) x\n4. x\n  a) x"


def test_merged_cells_come_once():
    first = f'<a:tc>{p("wide")}</a:tc><a:tc hMerge="1">{p("wide")}</a:tc><a:tc>{p("c")}</a:tc>'
    frame = f"<p:graphicFrame><a:tbl><a:tr>{first}</a:tr></a:tbl></p:graphicFrame>"
    assert spans(read(frame), "tables") == ["wide | | c"]


def test_smart_art_is_on_its_slide():
    document = read('<dgm:relIds r:dm="art"/>', files={"art.xml": office.smart_art()})
    assert spans(document, "pages") == ["- Chief\n  - Legal\n  - Sales"]


def test_chart_is_a_table_with_dates_as_dates():
    series = (
        points("tx", "strCache", ["Share"])
        + points("cat", "numCache", [45292, 45323], "m/d/yyyy")
        + points("val", "numCache", ["0.28000000000000003", 0.5], "0%")
    )
    chart = office.part("c:chartSpace", f"<c:title>{p('Growth')}</c:title><c:ser>{series}</c:ser>")
    document = read('<c:chart r:id="chart"/>', files={"chart.xml": chart})
    assert document.text == "Growth\n\n| Share\n2024-01-01 | 28%\n2024-02-01 | 50%"


@pytest.mark.parametrize("broken", [{}, {"ppt/slides/slide2.xml": "<p:sld"}])
def test_missing_or_damaged_slide_costs_only_itself(broken):
    members = office.unzipped(office.pptx(shape("one"), shape("two")))
    del members["ppt/slides/slide2.xml"]
    document = PptxLoader()(office.zipped(members | broken), "a.pptx")
    assert spans(document, "pages") == ["", "two"]
    assert "slide2.xml" in document.warnings[0]
