"""Annotators of every study kind on a bad connection, and jobs, which go on through any fault."""

import json
import random
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from django.contrib.auth.models import User

from annotation.kinds import get_kind, get_kinds
from annotation.models import Answer, ChatTurn, Flag, QuestionnaireAnswer
from core.accounts.tokens import create_api_token
from dialogues.models import Response
from inference.judges.models import JudgeVote
from tests.faults import studies
from tests.support import samples
from tests.support.chat_server import make_reply
from tests.support.installation import wait_until
from tests.support.judges import play_fair_judge

ANNOTATORS_PER_STUDY, ANSWERS_PER_TASK = 3, 2
JOB_ITEM_COUNT, JUDGED_ITEM_COUNT = 2_500, 10  # each makes a job of two chunks
VOTES_PER_JUDGE = JUDGED_ITEM_COUNT * 2 * 2  # two questions, in two display orders
MAX_RUNNING_JOB_COUNT = 2  # of each type. On a slow machine, the backlog would grow without bound
REQUEST_TIMEOUT, RECOVERY_TIMEOUT = 30, 240


def create_studies(item_count, endpoint):
    """Runs in the installation. Returns an API token, and the join code of each draft study."""
    dataset = studies.create_dialogues(item_count, model="bot", endpoint=endpoint)
    options = {"per_item": ANSWERS_PER_TASK, "lease_seconds": 3, "draft": True}
    links = {kind: studies.create_study(dataset, kind, **options).link for kind in get_kinds()}
    samples.create_dataset("many", JOB_ITEM_COUNT, [])
    samples.create_sample_study(samples.create_dataset(count=JUDGED_ITEM_COUNT), name="judged")
    token = create_api_token(User.objects.create(username="olga", is_superuser=True), "")
    return token, {kind: link.split("/")[-2] for kind, link in links.items()}


def list_stored_rows():
    """Runs in the installation."""
    pseudonym = "participant__annotator__pseudonym"
    tables = {
        "answers": Answer.objects.values_list("lease__public_id", "values"),
        "flags": Flag.objects.values_list("lease__public_id", "comment"),
        "questionnaires": QuestionnaireAnswer.objects.values_list(pseudonym, "values"),
        "replies": ChatTurn.objects.values_list("content", "reply"),
        "texts": Response.objects.exclude(answer=None).values_list(
            "answer__lease__public_id", "text"
        ),
        "counted": Answer.objects.filter_counted().values_list("study__name", "task", pseudonym),
        "votes": JudgeVote.objects.values_list("judge__name", "label"),
    }
    return {name: list(rows) for name, rows in tables.items()}


class ModelService:
    """Serves the models `bot` and `judge`. No two replies of the bot are equal."""

    def __init__(self):
        self.release_event, self.held_models = threading.Event(), set()
        self.release_event.set()
        self.call_counts = Counter()  # by the annotator's message

    def __call__(self, request):
        if not self.release_event.is_set():
            self.held_models.add(request.body["model"])
            self.release_event.wait(RECOVERY_TIMEOUT)
        if request.body["model"] == "judge":
            return play_fair_judge(request)
        self.call_counts[message := request.last_text.splitlines()[-1]] += 1
        return make_reply(f"{studies.TURN_MARKER} Reply {self.call_counts[message]} to {message}")

    @contextmanager
    def hold_requests(self, *models):
        """Enter once each of `models` has a request in progress, and reply on exit."""
        self.held_models.clear()
        self.release_event.clear()
        try:
            wait_until(lambda: self.held_models >= {*models}, RECOVERY_TIMEOUT)
            yield
        finally:
            self.release_event.set()


class LoadGenerator:
    """Creates the studies and starts the server. `endpoint` is a running `ChatServer`."""

    def __init__(self, installation, endpoint, item_count):
        self.installation, self.endpoint = installation, endpoint.endpoint
        self.models = endpoint.service = ModelService()
        self.http = httpx.Client(timeout=REQUEST_TIMEOUT, trust_env=False)
        self.stop_event = threading.Event()
        self.acknowledged = defaultdict(dict)  # in the form of `list_stored_rows`
        self.answer_counts, self.error_counts = Counter(), Counter()
        self.generated_systems, self.judges = [], []
        self.token, self.codes = self.call_in_installation(
            create_studies, item_count, self.endpoint
        )
        installation.start_server()

    def call_in_installation(self, function, *arguments):
        root = str(Path(__file__).parents[2])
        code = f"import json, sys; sys.path.append({root!r}); import {__name__} as module; "
        code += f"print(json.dumps(module.{function.__name__}(*{arguments!r})))"
        return json.loads(self.installation.run("shell", "-v0", "-c", code))

    @contextmanager
    def generate_load(self):
        kinds = [*self.codes] * ANNOTATORS_PER_STUDY
        for kind in self.codes:
            self.send_until_answered(f"studies/{kind}/open/", {}, self.token)
        with ThreadPoolExecutor(len(kinds) + 1) as pool:
            self.futures = [pool.submit(self.run_annotator, *pair) for pair in enumerate(kinds)]
            self.futures.append(pool.submit(self.start_jobs))
            try:
                yield
            finally:
                self.stop_event.set()
                for future in self.futures:
                    future.result()  # its error may be the cause of a timeout in the block

    def send_request(self, path, body, token, **options):
        """Without `body`, this is a GET request."""
        return self.http.request(
            "GET" if body is None else "POST",
            f"{self.installation.url}/api/v1/{path}",
            json=body,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            **options,
        )

    def send_until_answered(self, *request):
        """Like the page, it repeats until the server gives a definite reply."""

        def try_request():
            with suppress(httpx.TransportError):
                response = self.send_request(*request)
                self.error_counts[response.status_code] += response.status_code >= 500
                return response.status_code < 500 and response

        response = wait_until(try_request, RECOVERY_TIMEOUT, interval=0.5)
        assert response.is_success, response.text
        return response.content and response.json()  # a repeated `generate` can get 204

    def send_unreliably(self, rng, *request):
        """Sometimes the first reply is dropped, and sometimes the request is repeated."""
        if rng.random() < 0.1:
            with suppress(httpx.TransportError):
                self.send_request(*request, timeout=httpx.Timeout(REQUEST_TIMEOUT, read=0.001))
        if rng.random() < 0.25:
            self.send_until_answered(*request)
        return self.send_until_answered(*request)

    def run_annotator(self, seed, kind):
        rng = random.Random(seed)
        body = {"consent": True, "join_key": f"{seed:016}"}
        session = self.send_until_answered(f"join/{self.codes[kind]}/", body, "")
        token = session["token"]
        sent, stored = studies.draw_values(studies.QUESTIONNAIRE, rng)
        task = self.send_unreliably(rng, "tasks/questionnaire/", {"answer": sent}, token)["task"]
        self.acknowledged["questionnaires"][session["pseudonym"]] = stored
        while not self.stop_event.wait(rng.random()):
            assert task, f"The {kind} study has run out of tasks."
            send = self.flag_task if rng.random() < 0.1 else self.answer_task
            task = send(task, token, rng)["task"]

    def flag_task(self, task, token, rng):
        body = {"comment": f"Broken {rng.random()}"}
        session = self.send_unreliably(rng, f"tasks/{task['id']}/flag/", body, token)
        self.acknowledged["flags"][task["id"]] = body["comment"]
        return session

    def answer_task(self, task, token, rng):
        kind = get_kind(task["kind"])
        for _ in range(rng.randint(1, 2) * kind.has_bots):
            task["response"] = self.exchange_messages(task, token, rng)
        sent, stored = studies.draw_answer(task, rng)
        session = self.send_unreliably(rng, f"tasks/{task['id']}/answer/", {"answer": sent}, token)
        self.acknowledged["answers"][task["id"]] = stored
        if text := task["response"] if kind.has_bots else kind.get_written_text(stored):
            self.acknowledged["texts"][task["id"]] = text
        self.answer_counts[kind.name] += 1
        return session

    def exchange_messages(self, task, token, rng):
        """Return the text of the conversation."""
        path, content = f"tasks/{task['id']}/messages/", f"Message {rng.random()}"
        self.send_unreliably(rng, path, {"id": content, "content": content}, token)

        def find_completed_conversation():
            conversation = self.send_until_answered(path, None, token)
            return not conversation["pending"] and conversation

        conversation = wait_until(find_completed_conversation, RECOVERY_TIMEOUT, interval=0.3)
        *_, message, reply = (message["content"] for message in conversation["messages"])
        assert not conversation["failed"] and message == content and reply.endswith(content)
        self.acknowledged["replies"][content] = reply
        return conversation["response"]["text"]

    def list_jobs(self):
        return self.send_until_answered("jobs/?page_size=1000", None, self.token)["results"]

    def start_jobs(self):
        while not self.stop_event.is_set():
            jobs = (job for job in self.list_jobs() if job["state"] == "running")
            running_counts = Counter(job["dataset"] for job in jobs)
            if running_counts["many"] < MAX_RUNNING_JOB_COUNT:
                body = {"system": f"copy{len(self.generated_systems)}", "model": "copy-a"}
                self.send_until_answered("datasets/many/generate/", body, self.token)
                self.generated_systems.append(body["system"])
            if running_counts["data"] < MAX_RUNNING_JOB_COUNT:
                body = {"name": f"j{len(self.judges)}", "model": "judge", "endpoint": self.endpoint}
                self.send_until_answered("studies/judged/judges/", body, self.token)
                self.judges.append(body["name"])
            self.stop_event.wait(2)

    def wait_for_answers(self, answer_count=2):
        """Wait until every study has `answer_count` more answers, or a thread has failed."""
        expected_counts = self.answer_counts + Counter(dict.fromkeys(self.codes, answer_count))
        wait_until(
            lambda: self.answer_counts >= expected_counts or any(f.done() for f in self.futures),
            RECOVERY_TIMEOUT,
        )

    def assert_nothing_lost(self):
        """All that was acknowledged is stored once, no task has too many answers, and every job
        ends with all its results. Returns the totals."""
        wait_until(
            lambda: all(job["state"] != "running" for job in self.list_jobs()),
            RECOVERY_TIMEOUT,
            interval=0.5,
        )
        assert {job["state"] for job in self.list_jobs()} == {"done"}
        systems = self.send_until_answered("datasets/many/", None, self.token)["systems"]
        sizes = {system["name"]: system["responses"] for system in systems}
        assert sizes == dict.fromkeys(self.generated_systems, JOB_ITEM_COUNT)
        stored = self.call_in_installation(list_stored_rows)
        votes, counted = (Counter(map(tuple, stored.pop(name))) for name in ("votes", "counted"))
        assert votes == {(judge, "a"): VOTES_PER_JUDGE for judge in self.judges}
        assert set(counted.values()) == {1} and {study for study, *_ in counted} == {*get_kinds()}
        assert max(Counter(task for _, task, _ in counted).values()) == ANSWERS_PER_TASK
        for name, rows in stored.items():
            assert dict(rows) == self.acknowledged[name] and len(dict(rows)) == len(rows) > 0, name
        assert set(+self.error_counts) <= {503}
        totals = {"jobs": len(sizes) + len(self.judges), "refusals": self.error_counts[503]}
        return {name: len(rows) for name, rows in stored.items()} | totals
