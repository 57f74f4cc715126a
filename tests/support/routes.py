"""One instance of every model that a route refers to, and the URL of each route."""

import io
import re
from urllib.parse import urlencode

from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize

from core import blobs
from core.actors import SYSTEM
from core.models import Job
from corpus import jobs as corpus_jobs
from corpus.schemas import DescriptionOptions
from crowd import publication
from crowd.schemas import PublishOptions
from dialogues import graphs, uploads
from dialogues.files import InputFile
from inference.chat.bots import NewBot, add_bot
from inference.generation import jobs
from inference.generation.recipes import Recipe
from inference.models import TrainedModel
from inference.training import jobs as training
from inference.training.schemas import TrainingRequest
from reports.options import ScoreOptions
from reports.scoring import jobs as scoring
from tests.support import samples
from tests.support.raters import CrowdWorkerClient, Rater, choose_opposite
from tests.support.samples import invite_annotator


def list_routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        for template, _ in normalize(pattern.pattern.regex.pattern):
            if isinstance(pattern, URLResolver):
                yield from list_routes(pattern.url_patterns, prefix + template)
            else:
                yield "/" + prefix + template


class RouteFixture:
    def __init__(self, owner, dataset, worker="A-worker", **settings):
        self.dataset = dataset
        self.study = samples.create_sample_study(dataset, actor=owner, per_item=2, **settings)
        self.rater = Rater(
            invite_annotator(self.study, settings.get("config", {}).get("title", "Ada"), owner).link
        )
        self.rater.answer_tasks()
        Rater(self.study.link).answer_tasks(choose_opposite, limit=2)
        self.generation = samples.run_job(jobs.enqueue_preview(dataset, Recipe(model="copy-a")))
        systems = self.study.systems
        self.scoring = samples.run_job(
            scoring.start_scoring(
                dataset, ScoreOptions(systems=systems[:1], references=systems[1]), owner
            )
        )
        self.graph = graphs.import_graph(
            "private-graph.csv", io.BytesIO(b"thing1,IsA,object1"), owner
        )
        description = DescriptionOptions(graph=self.graph.name)
        self.corpus = samples.run_job(corpus_jobs.start_statistics_job(dataset, description, owner))
        # These two need models, so they are created but not run.
        self.training = training.start_training(
            dataset,
            TrainingRequest(architecture="gpt2", system="next", references=systems[0]),
            SYSTEM,
        )
        self.shifts = Job.objects.create(
            dataset=dataset,
            handler=corpus_jobs.SHIFT_EXTRACTION_HANDLER,
            resource_key="shifts",
            params={},
        )
        self.model = TrainedModel.objects.create(
            name="private-model",
            architecture="gpt2",
            dataset=dataset,
            blob=blobs.create_blob(io.BytesIO()),
            **dict.fromkeys(["settings", "provenance", "history"], ""),
        )
        self.bot = add_bot(dataset, NewBot(name="private-bot", model="scripted:good"), owner)
        self.other_dataset = samples.create_dataset("private-other", actor=owner)
        batch = publication.publish_study(
            self.study,
            PublishOptions(on="link", reward="2", tasks_each=2, minutes=5, keep_link=True),
            SYSTEM,
        ).batch
        CrowdWorkerClient(f"{batch.link}?{urlencode({'participant': worker})}").answer_tasks()
        self.submission = batch.submissions.get()
        self.judge = self.study.judges.create(
            name="private-judge", provenance={"file": {"name": "votes.csv"}}
        )
        self.upload = uploads.save_upload(
            owner, [InputFile("votes.csv", b"item,annotator,label,context\n1,a,x,Hi\n1,b,x,Hi\n")]
        )

    def build_url(self, route):
        instance_by_segment = {
            "/scores/": self.scoring,
            "/crowd/": self.submission,
            "/corpus/": self.corpus,
        }
        instance_by_segment |= {"/train/": self.training, "/shifts/": self.shifts}
        values = {
            "name": self.study.name if "/studies/" in route else self.dataset.name,
            "code": self.upload if re.match("/upload|/agreement", route) else "unknown",
            "id": next(
                (instance for segment, instance in instance_by_segment.items() if segment in route),
                self.generation,
            ).pk,
            "judge": self.judge.name,
            "bot": self.bot.name,
            "graph": self.graph.name,
            "model": self.model.name,
            "path": "",
            "pk": self.generation.pk,
            "change": "cancel" if "/jobs/" in route else "close",
            "pseudonym": self.rater.pseudonym,
            "task": self.study.leases.first().public_id,
            "task_id": 0,
            "item": self.dataset.items.first().key,
            "item_id": self.dataset.items.first().pk,
            "system": self.study.systems[0],
            "action": "next",
        }
        return route % values + (f"?with={self.other_dataset.name}" if "/leakage/" in route else "")
