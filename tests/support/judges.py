"""Simulated model judges, served by `ChatServer`, and judging runs in this process."""

import re

from core.actors import SYSTEM
from dialogues.files import InputFile
from inference.judges.jobs import start_judging
from inference.judges.schemas import JudgingRequest
from reports.judges.schemas import VoteImportOptions
from reports.judges.vote_files import import_votes
from reports.sources.study.report import build_study_report
from tests.support import samples
from tests.support.chat_server import make_reply

ONE_QUESTION = {"questions": [{"key": "better", "prompt": "Which is better?"}]}


def make_verdict(request, answer, rationale="It reads well."):
    tag = re.findall(r"VERDICT-\w+", request.last_text)[-1]
    return make_reply(f"{rationale}\n{tag}: {answer}")


def is_smooth_first(request):
    return "smooth" in re.search(r"^Reply 1.*:\n(.*)", request.last_text, re.MULTILINE)[1]


def play_fair_judge(request):
    return make_verdict(request, "A" if is_smooth_first(request) else "B")


def play_quoting_judge(request):
    return make_verdict(request, "A", request.last_text.partition("VERDICT")[0])


def run_judge(study, server, service=None, **settings):
    server.service = service or server.service
    settings = {"name": "bot", "model": "served", "endpoint": server.endpoint} | settings
    judge = start_judging(study, JudgingRequest(**settings), SYSTEM)
    job = samples.run_job(judge.job)
    assert job.state == "done", job.error
    judge.refresh_from_db()
    return judge


def import_rows(study, rows, name="bot", **options):
    """Return the judge and the notes."""
    file = InputFile("votes.csv", samples.to_csv(rows))
    return import_votes(study, file, VoteImportOptions(name=name, **options), SYSTEM)


def get_judge_report(study, key=None):
    questions = build_study_report(study).questions
    return questions[key or next(iter(questions))].judges[0]
