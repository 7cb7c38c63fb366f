import gzip

import httpx
import pytest

from crimescape import InputError, ServiceError
from crimescape.sources.web import Service, Token


def token_for(address):
    return Token("secret", httpx.URL(address), "X-Token")


@pytest.mark.parametrize(
    ("home", "asked", "is_sent"),
    [
        ("https://gis.example", "https://GIS.example:443/a", True),
        ("http://gis.example", "https://gis.example/a", True),
        ("http://127.0.0.1:8000", "http://127.0.0.1:8000/a", True),
        ("https://gis.example", "http://gis.example/a", False),
        ("http://gis.example", "http://gis.example/a", False),
        ("https://localhost", "http://localhost/a", False),
        ("https://gis.example", "https://gis.example:8443/a", False),
        ("https://gis.example", "https://gis.example.other.example/a", False),
        ("http://127.0.0.1.example", "http://127.0.0.1.example/a", False),
    ],
)
def test_a_token_is_for_one_host_and_never_travels_in_the_clear(home, asked, is_sent):
    assert bool(token_for(home).headers_for(httpx.URL(asked))) == is_sent


def test_a_redirect_keeps_the_query_and_takes_no_token_elsewhere(serve):
    new = serve(lambda _: (200, gzip.compress(b"[1]"), {"Content-Encoding": "gzip"}))
    old = serve(lambda r: (301, b"", {"Location": "/b" if r.path == "/a" else f"{new.url}/c"}))
    with Service("Portal", token=token_for(old.url)) as service:
        assert service.request("GET", f"{old.url}/a", params={"year": 2024}).json() == [1]
    assert [(each.headers["X-Token"], each.query) for each in old.requests + new.requests] == [
        (token, {"year": "2024"}) for token in ("secret", "secret", None)
    ]


def test_a_circle_of_redirects_ends(serve):
    server = serve(lambda _: (302, b"", {"Location": "/again"}))
    with Service("Portal") as service, pytest.raises(ServiceError, match="circle"):
        service.request("GET", server.url)


def test_an_error_quotes_the_service_without_the_token_or_control_characters(serve):
    server = serve(lambda _: (403, {"error": True, "message": "Invalid\n\x1btoken secret"}))
    with (
        Service("Portal", token=token_for(server.url)) as service,
        pytest.raises(ServiceError, match=r'HTTP 403: "Invalid token \*\*\*"'),
    ):
        service.request("GET", server.url)


def test_a_token_that_cannot_be_a_header_is_named_but_not_shown(monkeypatch):
    monkeypatch.setenv("A_TOKEN", "s\N{LATIN SMALL LETTER E WITH ACUTE}cret")
    with pytest.raises(InputError, match="A_TOKEN holds characters"):
        Token.from_environment("A_TOKEN", httpx.URL("https://gis.example"), "X-Token")
