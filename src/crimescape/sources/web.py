"""Requests to outside services: identified, timed out, and retried a few times."""

import time
from collections.abc import Collection, Mapping
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any, Self

import httpx
import tenacity

from crimescape.errors import ServiceError

ATTEMPTS = 5
LONGEST_WAIT = 120.0  # seconds
MOST_BYTES = 2**30
TEMPORARY = (429, 500, 502, 503, 504)
pause = time.sleep


class RetryLaterError(Exception):
    """A failure that may pass. Its text is safe to show."""

    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


class Service:
    """Errors name the service but never the address or headers, which may hold a key."""

    def __init__(
        self,
        name: str,
        *,
        headers: Mapping[str, str] | None = None,
        timeout: float = 60,
        retry_on: Collection[int] = TEMPORARY,
        throttled_wait: float | None = None,
    ) -> None:
        self.name, self._retry_on, self._throttled_wait = name, retry_on, throttled_wait
        agent = {"User-Agent": f"crimescape/{version('crimescape')} (place-based crime analysis)"}
        self._client = httpx.Client(headers={**agent, **(headers or {})}, timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def request(
        self, method: str, url: str, *, accept: Collection[int] = (200,), **options: Any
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
            return retrying(self._once, method, url, accept, options)
        except RetryLaterError as error:
            raise ServiceError(
                f"{self.name} failed {ATTEMPTS} times ({error}). Try again later."
            ) from None

    def check(self, response: httpx.Response) -> None:
        """For services that report failures inside an answer that looks fine."""

    def _once(
        self, method: str, url: str, accept: Collection[int], options: dict[str, Any]
    ) -> httpx.Response:
        try:
            with self._client.stream(method, url, **options) as streamed:
                body = bytearray()
                for block in streamed.iter_bytes():
                    body += block
                    if len(body) > MOST_BYTES:
                        raise ServiceError(
                            f"{self.name} sent over {MOST_BYTES >> 20} MB at once. Ask for less."
                        )
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise ServiceError(f"The address of {self.name} is not a web address.") from None
        except httpx.HTTPError as error:
            raise RetryLaterError(type(error).__name__) from None
        status = streamed.status_code
        response = httpx.Response(status, content=bytes(body))
        self.check(response)
        if status in accept:
            return response
        if status in self._retry_on:
            wait = _retry_after(streamed.headers.get("Retry-After", ""))
            raise RetryLaterError(
                f"HTTP {status}", self._throttled_wait if wait is None and status == 429 else wait
            )
        hint = (
            "Check the key or token."
            if status in {401, 403}
            else "Check the address and the options."
        )
        raise ServiceError(f"{self.name} answered HTTP {status}. {hint}", status)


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
