"""The chat worker's loop: it claims replies, hands them to runners and stores their outcomes.

It does the worker's database writes, in few transactions, and never waits for a model.
"""

import logging
import threading
import time
from collections import Counter
from contextlib import suppress

from django.db import connection, transaction

from annotation.chat import replies
from core.exceptions import UserError
from core.jobs.worker import tolerate_database_outage
from dialogues.models import System
from inference.chat import trial_replies
from inference.chat.requests import (
    REPLY_TIMEOUT_SECONDS,
    Outcome,
    ReplyRequest,
    get_pinned_revision,
)
from inference.chat.runners import RunnerPool
from inference.chat.trial_replies import TrialClaim
from inference.chat.wakeup import wake_event
from inference.generation.recipes import Recipe

type AnyClaim = replies.Claim | TrialClaim

ACTIVE_POLL_SECONDS = 0.1
IDLE_POLL_SECONDS = 0.5  # finds retries, abandoned claims and work whose wake message was lost
ACTIVE_SECONDS = 5  # after a wake message or any work
PRELOAD_INTERVAL_SECONDS = 3
CLAIM_BATCH_SIZE = 32
MAX_BOT_REQUEST_COUNT = 100  # in progress for one bot, which then gets no more

logger = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self) -> None:
        self.runners = RunnerPool()
        self.claims: dict[ReplyRequest, AnyClaim] = {}
        self.stop_event = threading.Event()
        self.active_until = self.next_renewal_at = self.next_preload_at = 0.0  # by `time.monotonic`

    def run_until_stopped(self) -> None:
        while not self.stop_event.is_set():
            try:
                with tolerate_database_outage():
                    self.run_cycle()
            except Exception:
                logger.exception("The chat worker's cycle failed")
                self.claims.clear()  # they expire, and their attempts are limited
                self.stop_event.wait(IDLE_POLL_SECONDS)
            self.wait_for_work()
        self.runners.close()
        connection.close()

    def wait_for_work(self) -> None:
        if time.monotonic() < self.active_until:
            time.sleep(ACTIVE_POLL_SECONDS)  # not cut short, so that writes share transactions
        else:
            wake_event.wait(IDLE_POLL_SECONDS)
        if wake_event.is_set() or self.claims:
            wake_event.clear()
            self.active_until = time.monotonic() + ACTIVE_SECONDS

    def run_cycle(self) -> None:
        now = time.monotonic()
        for request in self.claims:
            if now > request.deadline:
                error = f"There was no reply within {REPLY_TIMEOUT_SECONDS} seconds."
                request.set_error(error, can_retry=False)
        self.store_outcomes()
        if now >= self.next_renewal_at:  # before claiming, as claims may have expired in an outage
            self.renew_claims()
            self.next_renewal_at = now + replies.HEARTBEAT_INTERVAL.total_seconds()
        for claim in replies.claim_replies(CLAIM_BATCH_SIZE, self.find_claimable_bot_ids()):
            self.start_request(claim)
        for trial_claim in trial_replies.claim_trial_replies():
            self.start_request(trial_claim)
        if now >= self.next_preload_at:
            self.next_preload_at = now + PRELOAD_INTERVAL_SECONDS
            self.preload_models()

    def find_claimable_bot_ids(self) -> set[int] | None:
        """Return None if no bot has reached `MAX_BOT_REQUEST_COUNT`."""
        counts = Counter(request.bot.pk for request in self.claims)
        full_ids = {bot_id for bot_id, count in counts.items() if count >= MAX_BOT_REQUEST_COUNT}
        return replies.list_pending_bot_ids() - full_ids if full_ids else None

    def start_request(self, claim: AnyClaim) -> None:
        try:
            recipe = load_recipe(claim.bot)
        except UserError:
            store_outcome(claim, Outcome(error="The bot's recipe is not valid.", can_retry=False))
            return
        request = ReplyRequest(claim.bot, recipe, claim.item, claim.messages)
        self.claims[request] = claim
        self.runners.submit_request(request)

    def store_outcomes(self) -> None:
        """After a database error the requests stay in `claims`, for the next cycle."""
        outcomes = {request: request.outcome for request in self.claims if request.outcome}
        if not outcomes:
            return
        with transaction.atomic():
            for request, outcome in outcomes.items():
                store_outcome(self.claims[request], outcome)
                if outcome.revision and not get_pinned_revision(request.bot):
                    pin_revision(request.bot, outcome.revision)
        for request in outcomes:
            del self.claims[request]

    def renew_claims(self) -> None:
        claims = self.claims.values()
        replies.renew_claims([claim for claim in claims if isinstance(claim, replies.Claim)])
        trial_replies.renew_trial_claims([c for c in claims if isinstance(c, TrialClaim)])

    def preload_models(self) -> None:
        for bot in replies.get_active_bots():
            with suppress(UserError):  # reported with its first reply
                self.runners.prepare_bot(bot, load_recipe(bot))


def load_recipe(bot: System) -> Recipe:
    return Recipe.from_stored(bot.bot_recipe or {"model": ""})


def store_outcome(claim: AnyClaim, outcome: Outcome) -> None:
    if isinstance(claim, TrialClaim):
        trial_replies.store_trial_outcome(claim.turn_id, outcome)
    elif outcome.error:
        replies.store_failure(claim, outcome.error, outcome.can_retry)
    else:
        replies.store_reply(claim, outcome.text)


def pin_revision(bot: System, revision: str) -> None:
    """Record the weights of a bot's first reply, which all its later replies must use."""
    unpinned = System.objects.filter(pk=bot.pk).exclude(provenance__has_key="revision")
    unpinned.update(provenance=bot.provenance | {"revision": revision})


def start_dispatcher() -> None:
    threading.Thread(target=Dispatcher().run_until_stopped, daemon=True).start()
