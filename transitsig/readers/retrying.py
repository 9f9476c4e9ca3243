"""Requests to MAST that outlast a hiccup, and wait when it says so."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from transitsig.core.errors import InputError, TransitsigError
from transitsig.readers.pacing import Pace

RETRY_PAUSES = (2.0, 8.0)  # seconds
USUAL_HOLD = 30.0  # seconds, after a 429 that does not say how long
_LONGEST_WAIT = 300.0  # seconds

_log = logging.getLogger(__name__)


class FetchError(TransitsigError):
    """MAST did not answer, or not in full. A later attempt may work."""


def retrying[T](what: str, action: Callable[[], T], pace: Pace, *, takes_turn: bool = False) -> T:
    pauses = list(RETRY_PAUSES)
    while True:
        _wait(what, pace, takes_turn)
        try:
            return action()
        except Exception as error:  # an outage can surface as any error inside astroquery
            if isinstance(error, TransitsigError) and not isinstance(error, InputError):
                raise  # final, as when the disk is at fault
            if seconds := _asked_pause(error):
                pace.hold(seconds)
            cause = _cause(error)
            if not pauses:
                attempts = len(RETRY_PAUSES) + 1
                raise FetchError(f"{what} at MAST failed {attempts} times: {cause}") from error
            _log.warning("%s failed (%s); trying again", what, cause)
            time.sleep(pauses.pop(0))


def within[T](seconds: float, action: Callable[[], T]) -> T:
    """astroquery sets no socket time-out, so it runs in a thread that can be left behind."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(action())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(seconds)


def _wait(what: str, pace: Pace, takes_turn: bool) -> None:
    while True:
        if (seconds := pace.seconds_held()) > _LONGEST_WAIT:
            raise FetchError(f"{what} is put off: MAST asks for no request for {seconds:.0f} s")
        time.sleep(seconds)
        if takes_turn:
            pace.take_turn()
        if not pace.seconds_held():  # another process may have been told to wait meanwhile
            return


def _asked_pause(error: Exception) -> float:
    reply = error.response if isinstance(error, requests.HTTPError) else None
    if reply is None or reply.status_code not in (429, 503):
        return 0.0
    try:
        return Retry().parse_retry_after(reply.headers["Retry-After"])
    except KeyError, InvalidHeader:
        return USUAL_HOLD if reply.status_code == 429 else 0.0


def _cause(error: Exception) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code} {error.response.reason}"
    if isinstance(error, TimeoutError | requests.Timeout):
        return "timed out"
    if isinstance(error, requests.ConnectionError):
        return "no connection"
    return " ".join(str(error).split())[:200] or type(error).__name__
