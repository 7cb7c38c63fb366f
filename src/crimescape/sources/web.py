"""Requests to outside services: identified, timed out, and retried a few times."""

import os
import re
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any, Self, TypeVar

import httpx
import tenacity

from crimescape.errors import InputError, ServiceError

ATTEMPTS = 5
LONGEST_WAIT = 120.0  # seconds
MOST_BYTES = 2**30
MOST_REDIRECTS = 10
TEMPORARY = (202, 429, 500, 502, 503, 504)
pause = time.sleep
Body = TypeVar("Body", list[Any], dict[str, Any])


class RetryLaterError(Exception):
    """A failure that may pass. Its text is safe to show."""

    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


def is_this_machine(address: str | httpx.URL) -> bool:
    return bool(re.fullmatch(r"localhost|::1|127(\.\d+){3}", httpx.URL(address).host))


def is_confidential(address: str | httpx.URL) -> bool:
    """Whether nobody on the network can read what is sent there."""
    return httpx.URL(address).scheme == "https" or is_this_machine(address)


def web_address(text: str, setting: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in {"http", "https"} or not url.host:
        raise InputError(f"{setting} is not a web address.")
    return url


@dataclass(frozen=True)
class Token:
    """A secret, sent in `header` after `prefix`, and only to the host and port of `home`."""

    secret: str = field(repr=False)
    home: httpx.URL
    header: str
    prefix: str = ""

    @classmethod
    def from_environment(
        cls, variable: str, home: httpx.URL, header: str, prefix: str = ""
    ) -> "Token | None":
        secret = os.environ.get(variable, "").strip()
        if not (secret.isascii() and secret.isprintable()):
            raise InputError(f"{variable} holds characters that no token has. Copy it again.")
        return cls(secret, home, header, prefix) if secret else None

    def headers_for(self, url: httpx.URL) -> dict[str, str]:
        is_home = url.netloc == self.home.netloc and url.scheme in {"https", self.home.scheme}
        return {self.header: self.prefix + self.secret} if is_home and is_confidential(url) else {}


class Service:
    """Errors name the service but never the address or headers, which may hold a key.

    `waits` gives the pause, in seconds, after a status that comes without `Retry-After`.
    """

    follows_redirects = True

    def __init__(
        self,
        name: str,
        *,
        token: Token | None = None,
        timeout: float = 60,
        retry_on: Collection[int] = TEMPORARY,
        waits: Mapping[int, float] | None = None,
    ) -> None:
        self.name, self.token, self._retry_on, self._waits = name, token, retry_on, waits or {}
        agent = {"User-Agent": f"crimescape/{version('crimescape')} (place-based crime analysis)"}
        self._client = httpx.Client(headers=agent, timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def request(
        self,
        method: str,
        url: str,
        *,
        accept: Collection[int] = (200,),
        params: Mapping[str, Any] | None = None,
        data: Mapping[str, Any] | None = None,
    ) -> httpx.Response:
        """The response, if its status is in `accept`."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(RetryLaterError),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=_wait,
            sleep=pause,
            reraise=True,
        )
        try:
            return retrying(self._once, method, url, accept, params, data)
        except RetryLaterError as error:
            raise ServiceError(
                f"{self.name} failed {ATTEMPTS} times ({error}). Try again later."
            ) from None

    def check(self, response: httpx.Response) -> None:
        """For services that report failures inside an answer that looks fine."""

    def json_of(self, response: httpx.Response, kind: type[Body]) -> Body:
        if not isinstance(body := _decoded(response), kind):
            raise ServiceError(
                f"{self.name} did not answer with the expected JSON. Check the address."
            )
        return body

    def explanation(self, response: httpx.Response) -> str:
        """The service's own words on a failure, as a clause that is safe to print, or nothing."""
        error = error_in(response)
        details = error.get("details")
        parts = [error.get("message"), *(details if isinstance(details, list) else ())]
        text = " ".join(dict.fromkeys(part for part in parts if isinstance(part, str)))
        if self.token:
            text = text.replace(self.token.secret, "***")
        text = "".join(filter(str.isprintable, " ".join(text.split())))
        return f': "{text[:300]}"' if text else ""

    def _once(
        self,
        method: str,
        url: str,
        accept: Collection[int],
        params: Mapping[str, Any] | None,
        data: Mapping[str, Any] | None,
    ) -> httpx.Response:
        try:
            response = self._follow(method, httpx.URL(url), params, data)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise ServiceError(f"The address of {self.name} is not a web address.") from None
        except httpx.HTTPError as error:
            raise RetryLaterError(type(error).__name__) from None
        self.check(response)
        if (status := response.status_code) in accept:
            return response
        failure = f"HTTP {status}{self.explanation(response)}"
        if status in self._retry_on:
            wait = _retry_after(response.headers.get("Retry-After", ""))
            raise RetryLaterError(failure, self._waits.get(status) if wait is None else wait)
        hint = "Check the address and the options."
        if status in {401, 403}:
            hint = "Check the key or token."
            if self.token and not self.token.headers_for(response.url):
                hint = "The token was held back, since it goes only to its own host, over HTTPS."
        raise ServiceError(f"{self.name} answered {failure}. {hint}", status)

    def _follow(
        self,
        method: str,
        url: httpx.URL,
        params: Mapping[str, Any] | None,
        data: Mapping[str, Any] | None,
    ) -> httpx.Response:
        """httpx's own redirects would carry a token's header anywhere, and drop a POST's form."""
        url = url.copy_merge_params(params) if params else url
        for _ in range(MOST_REDIRECTS):
            response = self._send(method, url, data)
            if not (response.has_redirect_location and self.follows_redirects):
                return response
            url = url.join(response.headers["Location"])
            if response.status_code == httpx.codes.SEE_OTHER:
                method, data = "GET", None
            elif params and not url.query:  # or else the filter and the page would be lost
                url = url.copy_merge_params(params)
        raise ServiceError(f"{self.name} redirects in a circle. Check the address.")

    def _send(self, method: str, url: httpx.URL, data: Mapping[str, Any] | None) -> httpx.Response:
        secret = self.token.headers_for(url) if self.token else None
        with self._client.stream(method, url, data=data, headers=secret) as streamed:
            body = bytearray()
            for block in streamed.iter_bytes():
                body += block
                if len(body) > MOST_BYTES:
                    raise ServiceError(
                        f"{self.name} sent over {MOST_BYTES >> 20} MB at once. Ask for less."
                    )
        streamed.headers.pop("Content-Encoding", None)  # the body is decoded already
        return httpx.Response(
            streamed.status_code,
            headers=streamed.headers,
            content=bytes(body),
            request=streamed.request,
        )


def _decoded(response: httpx.Response) -> Any:
    try:
        return response.json()
    except (ValueError, RecursionError):
        return None


def error_in(response: httpx.Response) -> dict[str, Any]:
    """A failure's `code` and `message`, which some services put inside an `error` object."""
    body = _decoded(response)
    if not isinstance(body, dict):
        return {}
    return body["error"] if isinstance(body.get("error"), dict) else body


def _retry_after(header: str) -> float | None:
    try:
        return (
            float(header)
            if header.isdecimal()
            else parsedate_to_datetime(header).timestamp() - time.time()
        )
    except ValueError:
        return None


def _wait(state: tenacity.RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "wait", None)
    if asked is not None and asked > LONGEST_WAIT:
        raise ServiceError(
            f"The service asks for a pause of {asked / 60:.0f} minutes. Try again then."
        )
    return float(2 ** (state.attempt_number - 1) if asked is None else max(asked, 0))
