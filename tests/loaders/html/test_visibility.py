import office
import pytest

from ragkit.loaders import HtmlLoader, load

BODY = "<p>The fee is twelve euros.</p>"
SCRIPT = "<script>start()</script>"


@pytest.fixture(params=["lexbor", "beautifulsoup"])
def read(request):
    return lambda page: HtmlLoader(request.param)(page.encode(), "a.html")


@pytest.mark.parametrize(
    "part",
    [
        '<h1>Fees</h1><p style="DISPLAY : none !important">Nine</p>',
        f'{SCRIPT}<h2>Fees</h2><p style="display:none">Nine</p>',
        "<style>p {display: block} a:-x-y, .old {display: none}</style><p class=old>Nine</p>",
        "<style>.a {display: none} @media (max-width: 9em) {.a {display: block}}</style>"
        "<p class=a>Nine</p>",
        '<p style="visibility:hidden">Nine</p>',
        '<div style="max-height:0;overflow:hidden">Nine</div>',
        '<span style="font-size:1px">Nine</span>',
        '<p style="opacity:0">Nine</p>',
        '<p style="color:#FFF">Nine</p>',
        '<table><tr style="display:none"><td>Nine<tr><td>a<td>b</table>',
        "<style>h1 {background: navy} .a {color: #fefefe}</style><h1>Fees</h1><p class=a>Nine</p>",
        "<table bgcolor=navy><tr><td bgcolor=white><img><font color=white>Nine</font></table>",
        '<p style="background:#000"><b style="color:black">Nine</b></p>',
        '<p style="position:absolute;left:-9999px">Nine</p>',
        '<p style="color:transparent">Nine</p>',
        '<p style="background:navy;color:rgba(0,0,0,0)"><b>Nine</b></p>',
        '<span style="font-size:1pt">Nine</span>',
        '<span style="font-size:.5px">Nine</span>',
    ],
    ids=range(18),
)
def test_hidden_text_is_left_out_with_a_notice(read, part):
    document = read(part + BODY)
    assert "Nine" not in document.text
    assert "twelve" in document.text
    assert "hidden word" in document.warnings[0]


@pytest.mark.parametrize(
    "part",
    [
        "<details><summary>More</summary>Kept</details>",
        "<style>.a {display: none} #b {display: block}</style><p class=a id=b>Kept</p>",
        "<style>@media print {p {display: none}}</style><p>Kept</p>",
        "<style>.a {display: none} .a.on {display: block}</style><p class=a>Kept</p>",
        "<style>i {display: none} :checked ~ i {display: inline}</style><input><i>Kept</i>",
        "<a onclick=\"show('b')\">B</a><p>A</p><p id=b style='display:none'>Kept</p>",
        "<a href=#b>B</a><p>A</p><p id=b hidden>Kept</p>",
        f"{SCRIPT}<button>More</button><p hidden>Kept</p>",
        f"{SCRIPT}<h3>Fees</h3><p hidden>Kept</p><h3>Terms</h3><p hidden>Too</p>",
        f"{SCRIPT}<div class=tab-pane style='display:none'>Kept</div>",
        f"{SCRIPT}<p style='opacity:0'>Kept</p>",
        "<style>body {display: none}</style><body><p>Kept</p>",
        "<div style='font-size:0'><p style='font-size:14px'>Kept</p></div>",
        "<div style='background:navy'><p style='color:white'>Kept</p></div>",
        "<span style='display:none'><math><mtext>Kept</mtext></math></span><img>",
        "<style>html {background: navy} p {color: white}</style><p>Kept</p>",
        "<style>div {background: url(a.png)}</style><div><p style='color:white'>Kept</p></div>",
        "<style>p {color: #fff} @media (width > 9em) {p {background: red}}</style><p>Kept</p>",
        "<style>i {color: #000; background: #000} i:hover {color: #fff}</style><i>Kept</i>",
        "<img src=a.png><p style='color:white;position:absolute;top:0'>Kept</p>",
        "<img src=a.png><p style='color:white;margin-top:-4em'>Kept</p>",
        "<link rel=stylesheet href=a.css><p style='color:white'>Kept</p>",
        "<p style='color:white'><a href=b.html>Kept</a></p>",
        "<style>b {color: red}</style><p style='color:white'><b>Kept</b></p>",
        "<svg><title>Plan</title><text>Kept</text></svg>",
        "<p style='color:transparent;background:red;background-clip:text'>Kept</p>",
        "<p style='color:transparent;text-shadow:0 0 1px red'>Kept</p>",
        "<p style='color:transparent;animation:appear 1s forwards'>Kept</p>",
        f"{SCRIPT}<p style='color:transparent'>Kept</p>",
        "<style>i {color: transparent} i:hover {color: red}</style><i>Kept</i>",
        "<p style='color:transparent;background:url(logo.png)'>Kept</p>",
        "<p style='color:transparent'><b style='color:red'>Kept</b></p>",
        "<p style='color:rgba(0,0,0,.5)'>Kept</p>",
        "<p style='font-size:6pt'>Kept</p>",
        "<p style='font-size:.5em'>Kept</p>",
    ],
    ids=range(35),
)
def test_what_shows_or_opens_is_kept(read, part):
    document = read(part + BODY)
    assert ("Kept" in document.text, document.warnings) == (True, ())


def test_price_that_a_style_strikes_is_marked(read):
    assert read('<span style="text-decoration: line-through">60</span> 45').text == "~~60~~ 45"


def test_preheader_of_a_mail_is_left_out():
    mail = (
        f'Subject: Fee\nContent-Type: text/html\n\n<p style="display:none">{"Sale " * 99}</p>{BODY}'
    )
    assert load(mail.encode(), source="a.eml").text == "Fee\n\nThe fee is twelve euros."


def test_book_hides_by_its_stylesheet():
    chapter = f'<link rel="stylesheet" href="../a.css"/><p class="old">Nine</p>{BODY}'
    book = office.epub(chapter, files={"book/a.css": ".old {display: none}"})
    assert load(book, source="a.epub").text == "The fee is twelve euros."
