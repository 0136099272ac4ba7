"""Every address here is that of a server that the test itself starts."""

import gzip
import time

import httpx
import pytest
from kit import pdf
from mocks.server import Response

from ragkit import ConfigError, LoadError
from ragkit.tools import HttpToolkit, OpenApiToolkit, ToolError, web_search
from ragkit.tools.fetching import Fetcher

PET = {
    "type": "object",
    "properties": {
        "example": {"type": "string", "nullable": True},
        "friend": {"$ref": "#/components/schemas/Pet"},
    },
}
API = {
    "openapi": "3.0.0",
    "components": {"schemas": {"Pet": PET}},
    "paths": {
        "/pets/{id}": {
            "parameters": [{"name": "id", "in": "path", "schema": {"type": "string"}}],
            "get": {
                "parameters": [
                    {"name": "tag", "in": "query", "schema": {"type": "array"}},
                    {
                        "name": "n",
                        "in": "query",
                        "schema": {"minimum": 0, "exclusiveMinimum": True},
                    },
                ]
            },
            "put": {
                "operationId": "pets.update",
                "requestBody": {
                    "content": {
                        "application/json": {"schema": {"$ref": "#/components/schemas/Pet"}}
                    }
                },
            },
        }
    },
}


def only(*servers, **options):
    return HttpToolkit([server.url.removeprefix("http://") for server in servers], **options)


def redirect(url):
    return lambda seen: Response(status=302, headers={"Location": url})


def test_pages_json_and_status(serve):
    html = {"Content-Type": "text/html; charset=windows-1252"}
    pages = {
        "/": Response("<script>x</script><p>Café".encode("cp1252"), headers=html),
        "/a.pdf": pdf("Hello"),
        "/j": {"a": 1},
        "/bad": Response(status=503),
    }
    server = serve(lambda seen: pages.get(seen.path))
    kit = only(server)
    assert [kit["fetch_page"].invoke(server.url + path).text for path in ("/", "/a.pdf")] == [
        "Café",
        "Hello",
    ]
    assert kit["get_json"].invoke(f"{server.url}/j") == '{"a": 1}'
    assert [kit["check_site"].invoke(server.url + path)[:14] for path in ("/", "/bad")] == [
        "Up: HTTP 200 i",
        "Down: HTTP 503",
    ]
    with pytest.raises(ToolError, match="HTTP 404"):
        kit["fetch_page"].invoke(f"{server.url}/absent")
    assert [tool.side_effects for tool in only(server, writes=True)] == [False, False, False, True]


@pytest.mark.parametrize("name", ["fetch_page", "check_site", "get_json"])
def test_a_host_that_is_not_listed_is_never_reached(serve, name):
    other = serve(lambda seen: b"secret")
    listed = serve(redirect(other.url))
    for url in (other.url, listed.url, f"{listed.url}@{other.url.removeprefix('http://')}"):
        with pytest.raises(ToolError, match=r"not allowed|no user name"):
            only(listed)[name].invoke(url)
    assert other.seen == []


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://A.example:8/", True),
        ("http://x.y.b.example/", True),
        ("http://b.example/", False),
        ("http://nota.example/", False),
        ("http://a.example.other.example/", False),
        ("file://a.example/etc", False),
    ],
)
def test_how_hosts_match_with_nothing_sent(url, allowed):
    try:
        Fetcher(["a.example", "*.b.example"]).require_allowed(httpx.URL(url))
    except ToolError:
        assert not allowed
    else:
        assert allowed


@pytest.mark.parametrize("hosts", [[], ["*"], ["https://a.example"], ["a.example/path"]])
def test_hosts_must_be_named_plainly(hosts):
    with pytest.raises(ConfigError, match="host"):
        HttpToolkit(hosts)


def test_a_key_does_not_follow_a_redirect_to_another_host(serve):
    second = serve(lambda seen: {})
    first = serve(redirect(second.url))
    only(first, second, headers={"X-Key": "k"})["get_json"].invoke(first.url)
    assert ["x-key" in server.seen[0].headers for server in (first, second)] == [True, False]


def test_size_time_and_redirects_are_limited(serve):
    def dripping():
        for _ in range(100):
            time.sleep(0.05)
            yield b"x"

    packed = Response(gzip.compress(b"x" * 10**6), headers={"Content-Encoding": "gzip"})
    for respond, words in (
        (lambda seen: packed, "larger than"),
        (lambda seen: dripping(), "took over"),
        (redirect("/"), "redirects"),
    ):
        server = serve(respond)
        with pytest.raises(ToolError, match=words):
            only(server, max_bytes=5000, timeout=0.5)["fetch_page"].invoke(server.url)


def test_web_search(serve):
    results = [{"url": f"https://{n}.example", "title": "T", "content": "C"} for n in range(9)]
    server = serve(lambda seen: {"results": results})
    found = web_search(server.url, k=2).invoke("a & b")
    assert [(page.source, page.text) for page in found] == [
        (f"https://{n}.example", "T\nC") for n in (0, 1)
    ]
    assert server.seen[0].path == "/search?q=a+%26+b&format=json"
    with pytest.raises(ToolError, match=r"search\.formats"):
        web_search(serve(lambda seen: Response(status=403)).url).invoke("a")


def test_openapi_operations_become_tools(serve):
    server, named_by_the_file = serve(lambda seen: {"ok": True}), serve(lambda seen: {})
    api = API | {"servers": [{"url": named_by_the_file.url}]}
    assert [tool.name for tool in OpenApiToolkit(api, base_url=server.url)] == ["get_pets_id"]
    get, put = OpenApiToolkit(api, base_url=f"{server.url}/v2/", writes=True)
    assert get.invoke({"id": "../a b?", "tag": [1, 2]}) == '{"ok": true}'
    put.invoke({"id": "7", "body": {"example": None, "friend": {}}})
    assert [(seen.method, seen.path) for seen in server.seen] == [
        ("GET", "/v2/pets/..%2Fa%20b%3F?tag=1&tag=2"),
        ("PUT", "/v2/pets/7"),
    ]
    assert (server.seen[1].body, put.name, put.side_effects) == (
        {"example": None, "friend": {}},
        "pets_update",
        True,
    )
    for tool, wrong in (
        (get, {"id": ".."}),
        (get, {"id": "1", "n": 0}),
        (put, {"id": "1", "body": {"example": 1}}),
    ):
        with pytest.raises(ToolError):
            tool.invoke(wrong)
    assert (len(server.seen), named_by_the_file.seen) == (2, [])


@pytest.mark.parametrize(
    "api",
    [
        {"swagger": "2.0"},
        {"openapi": "3.1"},
        {"openapi": "3.1", "paths": {"/": {"$ref": "other.yaml"}}},
    ],
)
def test_an_openapi_file_that_cannot_be_used_says_why(serve, api):
    with pytest.raises(LoadError, match="OpenAPI"):
        OpenApiToolkit(api, base_url=serve(lambda seen: {}).url)


def test_a_write_that_is_redirected_is_not_reported_as_done(serve):
    server = serve(lambda seen: redirect("/new")(seen) if seen.path == "/" else {})
    with pytest.raises(ToolError, match="nothing was changed"):
        only(server, writes=True)["send_json"].invoke({"url": server.url, "body": {}})


def test_openapi_styles_shared_names_and_supplied_headers(serve, tmp_path):
    (tmp_path / "api.yaml").write_text(
        "openapi: 3.1.0\npaths:\n  /u/{id}:\n    get:\n      parameters:\n"
        "      - {name: id, in: path, schema: {enum: [SE, NO]}}\n"
        "      - {name: id, in: query, style: pipeDelimited}\n"
        "      - {name: f, in: query, style: deepObject}\n"
        "      - {name: X-Key, in: header, required: true}\n"
    )
    server = serve(lambda seen: {})
    (get,) = OpenApiToolkit(tmp_path / "api.yaml", base_url=server.url, headers={"x-key": "k"})
    get.invoke({"id": "NO", "id_2": [1, 2], "f": {"a": "b"}})
    assert server.seen[0].path == "/u/NO?id=1%7C2&f%5Ba%5D=b"
