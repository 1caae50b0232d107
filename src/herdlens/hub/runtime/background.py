"""Work that no request waits for.

Each job finds what is left to do in the database, so a kill loses none. One process runs them,
however many workers there are.
"""

import logging
import threading
import time
from collections.abc import Callable

from django.contrib.sessions.backends.db import SessionStore
from django.db import close_old_connections

from herdlens.hub.notifications import mail
from herdlens.hub.releases import scoring
from herdlens.hub.reports import erasure, rescreening
from herdlens.hub.runtime import folder, outputs
from herdlens.hub.runtime.config import current
from herdlens.hub.surveillance import clusters, webhooks

_log = logging.getLogger(__name__)


def run() -> None:
    """Give each job a thread, so that a slow webhook holds up no photo."""
    for job, pause, rest in (
        (rescreening.screen_waiting, 0.5, 0),
        (webhooks.deliver_due, 1, 0),
        (scoring.score_candidate, 1, 0),
        (clusters.refresh, 1, 5),
        (mail.send_due, 30, 0),
    ):
        threading.Thread(target=_run_periodically, args=(job, pause, rest), daemon=True).start()
    _run_periodically(_clean_up, 3600, 0)


def _run_periodically(job: Callable[[], None], pause: float, rest: float) -> None:
    """After each run, wait `pause` seconds, and `rest` times as long as the run took."""
    while True:
        started = time.monotonic()
        try:
            close_old_connections()
            job()
        except Exception:  # Such as a database that is restarting.
            _log.exception("Background work failed, and will be tried again")
            time.sleep(10)
        else:
            time.sleep(pause + min(120, rest * (time.monotonic() - started)))


def _clean_up() -> None:
    erasure.sweep()
    folder.remove_drafts(current(), older_than=outputs.DRAFT_LIFETIME)
    webhooks.forget_old()
    SessionStore.clear_expired()
