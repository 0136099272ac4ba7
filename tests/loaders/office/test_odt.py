import office
import pytest
from office import outline, spans

from ragkit.core.errors import LoadError
from ragkit.loaders.limits import FileLimitError
from ragkit.loaders.office.odt import OdtLoader

LEVELS = (
    '<text:{0} text:level="1" style:num-format="1" style:num-suffix="."/>'
    '<text:{0} text:level="2" style:num-format="a" text:display-levels="2"/>'
)
STYLES = (
    '<style:style style:name="up"><style:text-properties style:text-position="super 58%"/>'
    '</style:style><style:style style:name="unseen"><style:text-properties text:display="none"/>'
    f'</style:style><text:list-style style:name="L">{LEVELS.format("list-level-style-number")}'
    "</text:list-style>"
)


def read(body, styles=STYLES, **parts):
    return OdtLoader()(office.odt(body, styles, **parts), "a.odt")


def p(text):
    return f"<text:p>{text}</text:p>"


def items(*contents, settings=""):
    listed = "".join(f"<text:list-item>{content}</text:list-item>" for content in contents)
    return f"<text:list {settings}>{listed}</text:list>"


def cell(content, times=1):
    return f'<table:table-cell table:number-columns-repeated="{times}">{content}</table:table-cell>'


def table(*rows, times=1):
    start = f'<table:table-row table:number-rows-repeated="{times}">'
    return (
        f"<table:table>{''.join(f'{start}{row}</table:table-row>' for row in rows)}</table:table>"
    )


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("One\n  <text:span>tw</text:span>o", "One two"),
        ('a<text:s text:c="2"/>b<text:tab/>c<text:line-break/>d', "a  b\tc\nd"),
        ('10<text:span text:style-name="up">6</text:span>', "10^6"),
        ('a<text:span text:style-name="unseen">b</text:span>c', "ac"),
        (f"a<office:annotation>{p('Really?')}</office:annotation>b", "ab"),
        ("See <text:title>Terms</text:title>", "See Terms"),
        (
            "Fee<text:note><text:note-citation>1</text:note-citation>"
            f"<text:note-body>{p('Net')}</text:note-body></text:note> due",
            "Fee[^1] due\n\n[^1]: Net",
        ),
        (
            f"One <draw:frame><svg:title>Tip</svg:title><draw:text-box>{p('Boxed')}"
            "</draw:text-box></draw:frame>two",
            "One two\n\nBoxed",
        ),
    ],
)
def test_paragraph_reads_as_it_shows(content, text):
    assert read(p(content)).text == text


def test_deleted_text_is_left_out_and_sections_are_read():
    deleted = (
        f"<text:tracked-changes><text:deletion>{p('ten')}</text:deletion></text:tracked-changes>"
    )
    document = read(f"{deleted}<text:section>{p('two')}</text:section>")
    assert document.text == "two"
    assert document.metadata == {"format": "odt", "title": "Terms", "author": "Ada"}


def test_headings_have_their_outline_numbers():
    styles = f"<text:outline-style>{LEVELS.format('outline-level-style')}</text:outline-style>"
    body = "".join(f'<text:h text:outline-level="{n}">x</text:h>' for n in (1, 2, 2, 1, 2))
    titles = ["1. x", "1.a x", "1.b x", "2. x", "2.a x"]
    assert outline(read(body, styles)) == list(zip((1, 2, 2, 1, 2), titles, strict=True))


def test_lists_nest_go_on_and_start_anew():
    styled = 'text:style-name="L"'
    body = (
        items(p("a") + items(p("b")), p("c"), settings=styled)
        + items(p("d"), settings=f'{styled} text:continue-numbering="true"')
        + items(p("e"), settings=styled)
    )
    assert read(body).text == "1. a\n  1.a b\n2. c\n3. d\n1. e"


def test_merged_repeated_and_nested_cells():
    covered = f"<table:covered-table-cell>{p('old')}</table:covered-table-cell>"
    inner = table(cell(p("1")) + cell(p("2")))
    body = table(cell(p("wide")) + covered + cell(p("c") + p("d")), cell(p("x"), 2) + cell(inner))
    assert spans(read(body), "tables") == ["wide | | c d\nx | x | 1, 2"]


def test_repeats_of_nothing_cost_nothing():
    body = table(cell(p("a")) + cell("", 10**12)) + table(cell("", 10**9), times=10**12)
    assert read(body + p('b<text:s text:c="999999999999"/>')).text == "a\n\nb"


@pytest.mark.parametrize("body", [table(cell(p("a"), 10**9)), table(cell(p("a"), 999), times=9999)])
def test_repeats_of_text_count_as_unpacked_size(body):
    with pytest.raises(FileLimitError, match="unpacked_megabytes"):
        read(body)


def test_headers_and_footers_come_last():
    pages = f"<style:header>{p('Acme')}</style:header><style:footer>{p('3')}</style:footer>"
    assert read(p("Body"), pages=pages).text == "Body\n\nHeaders and footers\n\nAcme"


def test_password_is_reported():
    with pytest.raises(LoadError, match=r"a\.odt has a password"):
        read("", manifest="<manifest:encryption-data/>")


def test_inner_list_may_have_a_style_of_its_own():
    assert (
        read(items(p("a") + items(p("b"), settings='text:style-name="L"'))).text == "- a\n  1.a b"
    )


def test_embedded_formula_and_chart_are_read():
    files = {
        "One/content.xml": "<math><mi>a</mi><annotation>a over 2</annotation></math>",
        "Two/content.xml": f"<c {office.ODF}>{table(cell(p('May')) + cell(p('7')))}</c>",
    }
    body = p('So <draw:object href="./One"/>.<draw:object href="./Two"/>')
    assert read(body, files=files).text == "So a over 2.\n\nMay | 7"
