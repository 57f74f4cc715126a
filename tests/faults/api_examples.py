"""Stored objects for the path parameters of every API operation, and requests that succeed."""

from random import Random

from annotation.kinds import get_kinds
from annotation.participants import statuses
from annotation.quality import adjudication
from core.actors import SYSTEM
from dialogues.imports import ImportOptions, import_files
from notifications.destinations import NewDestination, add_destination
from reports.options import EXPORT_EXTENSIONS, TABLE_FORMATS
from tests.dialogues.samples import PERSONACHAT_TEXT, make_file
from tests.faults import studies
from tests.support import samples
from tests.support.judges import import_rows
from tests.support.raters import Rater
from tests.support.routes import RouteFixture

ITEMS = samples.to_csv(samples.make_item_rows(3))
LABELS = b"item,annotator,label\n1,a,1\n1,b,2\n2,a,1\n2,b,1\n"
VOTES = b"item,question,label\ni0,naturalness,a\n"
DESTINATION_URL = "json://127.0.0.1/never-contacted"
# A valid body, or query for GET, of each operation that needs one. Bytes are a file's content.
EXAMPLES = {
    "POST agreement/": [{"files": [LABELS]}],
    "POST arrive/{code}/": [{"consent": True}],
    "POST datasets/": [{"name": "new", "systems": "good", "files": [ITEMS]}],
    "PATCH datasets/{name}/": [{"name": "new"}],
    "POST datasets/{name}/access/": [{"username": "other", "role": "viewer"}],
    "POST datasets/{name}/bots/": [{"name": "new", "model": "scripted:good"}],
    "POST datasets/{name}/bots/{bot}/messages/": [{"content": "Hello"}],
    "POST datasets/{name}/comparable/": [
        {
            "into": "new",
        }
    ],
    "POST datasets/{name}/generate/": [{"system": "new", "model": "copy-a"}],
    "PATCH datasets/{name}/items/{item}/": [{"target": "Dogs"}],
    "GET datasets/{name}/leakage/": [{"with": "private-other"}],
    "POST datasets/{name}/score/": [{"systems": ["poor"], "references": "good"}],
    "POST datasets/{name}/split/": [{"kind": "in-domain"}],
    "PATCH datasets/{name}/systems/{system}/": [{"name": "new"}],
    "POST datasets/{name}/train/": [{"architecture": "gpt2", "system": "a", "references": "good"}],
    "POST destinations/": [{"name": "new", "url": DESTINATION_URL, "all": True}],
    "POST graphs/": [{"files": [b"a,IsA,b"]}],
    "GET graphs/{graph}/path/": [{"a": "thing1", "b": "object1"}],
    "POST join/{code}/": [{"consent": True}],
    "POST pairs/": [
        {"dataset": "new", "graph": "private-graph", "least_hops": 1}
        | {"files": [b"trait\nI like thing1\nI own object1\n"]}
    ],
    "POST plan/": [{"win": 90, "lose": 5}],
    "POST studies/": [
        {"name": "new", "dataset": "dialogues", "kind": kind} for kind in get_kinds()
    ],
    "PATCH studies/{name}/": [{"config": {"title": "New"}}],
    "POST studies/{name}/access/": [{"username": "other", "role": "viewer"}],
    "POST studies/{name}/annotators/{pseudonym}/exclude/": [{"reason": "Test"}],
    "POST studies/{name}/crowd/": [{"action": "approve", "all": True}],
    "GET studies/{name}/export/": [{"format": format} for format in EXPORT_EXTENSIONS],
    "POST studies/{name}/extend/": [{"per_item": 3}],
    "POST studies/{name}/invitations/": [{"name": "Grace"}],
    "POST studies/{name}/judges/": [
        {"name": "new", "model": "owner/model"},
        {"name": "new", "files": [VOTES]},
    ],
    "GET studies/{name}/judges/{judge}/votes/": [{"format": format} for format in TABLE_FORMATS],
    "POST studies/{name}/publish/": [
        {"on": "link", "reward": 2, "tasks_each": 1, "minutes": 5, "confirm": True}
    ],
    "POST tasks/questionnaire/": [
        {"answer": studies.draw_values(studies.QUESTIONNAIRE, Random(0))[0]}
    ],
    "POST tasks/{task}/flag/": [{"comment": "Broken"}],
    "POST tasks/{task}/messages/": [{"id": "new", "content": "Hello"}],
    "POST token/": [{"username": "olga", "password": samples.PASSWORD}],
}


class ApiFixture:
    """Adds a study of every kind, with an annotator at work, to a `RouteFixture`."""

    def __init__(self, owner):
        self.routes = routes = RouteFixture(owner, samples.create_dataset(actor=owner))
        dataset = studies.create_dialogues(4, actor=owner)
        self.raters, self.answers, self.answered_tasks = {}, {}, {}
        for kind in get_kinds():
            study = studies.create_study(dataset, kind, actor=owner)
            self.raters[kind] = rater = studies.StudyRater(study, Random(0))
            rater.post(f"tasks/{rater.task['id']}/flag", comment="Broken")
            [self.answered_tasks[kind]] = rater.answer_randomly(limit=1)
            self.answers[kind] = {"answer": rater.prepare_answer()}
        self.new_rater = Rater(study.link)  # has yet to answer the questionnaire
        self.excluded = Rater(routes.study.link)
        participant = statuses.find_participant(routes.study, self.excluded.pseudonym)
        statuses.exclude_participant(participant, "Test", owner)
        samples.create_sample_study(routes.dataset, name="unanswered", actor=owner)
        options = ImportOptions(name="personas", format="personachat")
        import_files([make_file("personas.txt", PERSONACHAT_TEXT)], options, owner)
        add_destination(NewDestination(name="hook", url=DESTINATION_URL, all=True), SYSTEM)
        rows = [["item", "question", "label"], ["i0", "naturalness", "a"]]
        import_rows(routes.study, rows, "judge")
        dispute = adjudication.list_disputes(routes.study)[0]
        self.ruling = dispute.get_parameters() | {"label": "a"}

    def list_examples(self, label):
        return {
            "POST tasks/{task}/answer/": [*self.answers.values()],
            "POST studies/{name}/disagreements/": [self.ruling],
        }.get(label) or EXAMPLES.get(label, [{}])

    def list_targets(self, path):
        """Return values for the parameters of `path`. `token` is an annotator's."""
        routes = self.routes
        match path.split("/"):
            case ["tasks", "questionnaire", _]:
                return [{"token": self.new_rater.token}]
            case ["tasks", *segments]:
                return [
                    {"token": rater.token}
                    | {
                        "task": (self.answered_tasks[kind] if "undo" in segments else rater.task)[
                            "id"
                        ]
                    }
                    for kind, rater in self.raters.items()
                ]
            case ["join", *_]:
                return [{"code": rater.code} for rater in self.raters.values()]
            case ["arrive", *_]:
                return [{"code": routes.submission.batch.code, "query": {"participant": "new"}}]
            case ["destinations", *_]:
                return [{"name": "hook"}]
            case ["studies", *_, "reinstate", _]:
                return [{"name": routes.study.name, "pseudonym": self.excluded.pseudonym}]
            case ["studies", "{name}", *_]:
                raters = {
                    routes.study.name: routes.rater,
                    **self.raters,
                    "unanswered": routes.rater,
                }
                return [
                    {
                        "name": name,
                        "pseudonym": rater.pseudonym,
                        "judge": "judge",
                        "change": "close",
                    }
                    for name, rater in raters.items()
                ]
            case ["datasets", "{name}", *_]:
                names = routes.dataset.name, "dialogues", "personas", routes.other_dataset.name
                values = {"bot": studies.BOT, "item": "i0", "system": "good"}
                return [{"name": name} | values for name in names]
            case ["jobs", "{id}", *_]:
                jobs = routes.scoring, routes.corpus, routes.training
                return [{"id": job.pk, "change": "cancel"} for job in jobs]
        return [{"graph": routes.graph.name, "model": routes.model.name}]
