"""Slow answers for the dashboard, worked out one at a time while the page carries on."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, TypeVar

from crimescape.errors import CrimescapeError

KEPT = 24
MOST_WAITING = 8
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class _Made(Generic[Answer]):
    answer: Answer | str
    stamp: Hashable
    version: int
    at: float


class Background(Generic[Answer]):
    """A new version of the data is worked out again at most once in `pause` seconds."""

    def __init__(self, command: str, pause: float, on_ready: Callable[[], object]) -> None:
        self._failure = f"This failed. Run `crimescape {command}` to see why."
        self._pause, self._on_ready = pause, on_ready
        self._made: OrderedDict[Hashable, _Made[Answer]] = OrderedDict()
        self._waiting: list[Hashable] = []
        self._put_off = False
        self._lock, self._worker = threading.Lock(), ThreadPoolExecutor(1, command)

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    def latest(
        self, key: Hashable, stamp: Hashable, version: int, work: Callable[[], Answer]
    ) -> Answer | str | None:
        """The newest answer, or why there is none; None while the first is being made.

        A change of `stamp` is worked out at once, with no pause.
        """
        with self._lock:
            made = self._made.get(key)
            if key in self._waiting or (made and (made.stamp, made.version) == (stamp, version)):
                pass
            elif (
                made
                and made.stamp == stamp
                and (wait := made.at + self._pause - time.monotonic()) > 0
            ):
                self._remind(wait)
            else:
                self._waiting = [*self._waiting[1 - MOST_WAITING :], key]
                self._worker.submit(self._work, key, stamp, version, work)
        return made.answer if made else None

    def _remind(self, seconds: float) -> None:
        """Have the pages ask again after the pause, in case nothing else arrives."""

        def ring() -> None:
            self._put_off = False
            self._on_ready()

        if not self._put_off:
            self._put_off = True
            timer = threading.Timer(seconds, ring)
            timer.daemon = True
            timer.start()

    def _work(
        self, key: Hashable, stamp: Hashable, version: int, work: Callable[[], Answer]
    ) -> None:
        if key not in self._waiting:  # overtaken by later requests
            return
        answer: Answer | str = self._failure
        try:
            answer = work()
        except CrimescapeError as error:
            answer = error.with_flags
        finally:
            with self._lock:
                self._made.pop(key, None)
                self._made[key] = _Made(answer, stamp, version, time.monotonic())
                if len(self._made) > KEPT:
                    self._made.popitem(last=False)
                self._waiting = [each for each in self._waiting if each != key]
            self._on_ready()
