import gzip
import itertools
import time

import pytest
from kit import pdf
from mocks.server import Response

from ragkit import LoadError
from ragkit.loaders.web import load_url


def reply(body, kind="text/html", **options):
    return lambda seen: Response(body, headers={"Content-Type": kind}, **options)


def test_page_is_read_in_the_charset_of_its_header(serve):
    page = '<meta charset="cp1251"><nav>Home</nav><h1>Да</h1><p>The text'.encode("koi8-r")
    url = serve(reply(page, "text/html; charset=KOI8-R")).url + "/a.php?id=1"
    document = load_url(url)
    assert (document.text, document.source) == ("Да\n\nThe text", url)


@pytest.mark.parametrize(
    ("path", "kind", "body", "expected"),
    [
        ("/get?id=3", "application/pdf", pdf("x"), "pdf"),
        ("/a", "text/html; charset=utf-8", pdf("x"), "pdf"),
        ("/a.md", "text/plain; charset=utf-8", b"x", "markdown"),
        ("/a.md", "text/html", b"<p>x", "html"),
        ("/a.md", "application/octet-stream", b"x", "markdown"),
        ("/a", "text/csv; charset=utf-16", "x".encode("utf-16"), "csv"),
        ("/a.cgi", "text/plain", b"x", "text"),
    ],
    ids=range(7),
)
def test_file_is_read_by_what_it_is(serve, path, kind, body, expected):
    document = load_url(serve(reply(body, kind)).url + path)
    assert (document.text, document.metadata["format"]) == ("x", expected)


def test_redirect_is_followed_but_keys_stay_behind(serve):
    there = serve(reply(b"<p>x"))
    here = serve(lambda seen: Response(status=302, headers={"Location": there.url}))
    document = load_url(here.url.replace("//", "//me:secret@"), headers={"X-Key": "k"})
    assert (document.text, document.source) == ("x", here.url)
    assert here.seen[0].headers["x-key"] == "k"
    assert not {"x-key", "authorization"} & set(there.seen[0].headers)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Response(b"<p>Not found", 404), "HTTP 404"),
        (Response(status=302, headers={"Location": "/"}), "redirects more than"),
        (Response(b"<p>Half", framing="abort"), "cannot be fetched"),
        (Response(itertools.repeat(b"x" * 65536)), "larger than 1 MB"),
        (Response(gzip.compress(bytes(3_000_000)), headers={"Content-Encoding": "gzip"}), "larger"),
        (Response(b"\x1f\x8b\0\0", headers={"Content-Type": "application/gzip"}), "unsupported"),
    ],
    ids=range(6),
)
def test_failure_names_the_url(serve, response, message):
    url = serve(lambda seen: response).url
    with pytest.raises(LoadError, match=f"{url}.*{message}"):
        load_url(url, megabytes=1)


def test_time_limit_is_for_the_whole_download(serve):
    drips = (time.sleep(0.05) or b"x" for _ in range(200))
    with pytest.raises(LoadError, match=r"over 0\.3 seconds"):
        load_url(serve(reply(drips)).url, timeout=0.3)


def test_only_web_addresses_are_fetched(tmp_path):
    (tmp_path / "a.txt").write_text("x")
    with pytest.raises(LoadError, match="not a web address"):
        load_url((tmp_path / "a.txt").as_uri())
