"""The commands of docs/tutorial.md, run outside the checkout with simulated annotators."""

import csv
import json
import os
import re
import subprocess
import sys
import sysconfig
import zipfile

import httpx
import pytest

from tests.docs.markdown import PROJECT_ROOT, list_shell_blocks
from tests.support import samples
from tests.support.chat_server import ChatServer, make_reply
from tests.support.installation import Installation, wait_until
from tests.support.judges import make_verdict
from tests.support.raters import Rater

# Every difference from the tutorial's text: the sources that it applies to, a pattern, and its
# replacement. The server also gets a free port.
SUBSTITUTIONS = [
    # Synthetic topic pairs replace the download.
    ({"wheel", "git"}, r"curl -fLO \S+/(\w+\.csv)", r"cp ../\1 ."),
    # A bot's replies are not delayed.
    ({"wheel", "git"}, r"min_turns = 2", r"min_reply_seconds = 0\\n\g<0>"),
    # An endpoint on loopback replaces each hub model, so that no process imports torch.
    ({"wheel"}, r"--model \S+/\S+", r'\g<0> --endpoint "$ENDPOINT"'),
]
WRITTEN_PREFIX = "That reminds me"
FALSE_CLAIM_PATTERN = "five|folds|six"


class Tutorial:
    def __init__(self, installation, source):
        self.installation = installation
        self.blocks = list_shell_blocks(PROJECT_ROOT / "docs/tutorial.md")
        for sources, pattern, replacement in SUBSTITUTIONS:
            assert re.search(pattern, "".join(self.blocks)), f"{pattern} matches no command."
            if source in sources:
                self.blocks = [re.sub(pattern, replacement, block) for block in self.blocks]

    def start_server(self):
        program, command, *arguments = self.blocks.pop(0).split()
        assert (program, command) == ("segue", "serve")
        self.installation.start_server(*arguments)

    def run_block(self, expected_command):
        """Run the next code block, which must contain `expected_command`, and return its stdout."""
        block = self.blocks.pop(0)
        assert f"segue {expected_command}" in block
        result = subprocess.run(
            ["bash", "-euc", block],
            cwd=self.installation.directory,
            env=self.installation.env,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def read_output(self, name):
        return (self.installation.directory / name).read_text()


def run_uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


def install_wheel(environment):
    """The new environment reuses this one's site-packages, but not its editable install."""
    run_uv("build", "--wheel", "--out-dir", environment / "dist", PROJECT_ROOT)
    [wheel] = environment.glob("dist/*.whl")
    run_uv("pip", "install", "--python", environment, "--no-deps", wheel)
    [site_packages] = environment.glob("lib/*/site-packages")
    (site_packages / "libraries.pth").write_text(sysconfig.get_path("purelib") + os.linesep)


def install_git_url(environment):
    """Install the last commit, with dependencies that are resolved without the lock file."""
    requirement = f"segue[models] @ git+{PROJECT_ROOT.as_uri()}"
    run_uv("pip", "install", "--python", environment, requirement)


def play_models(request):
    if "VERDICT" in request.last_text:
        return make_verdict(request, "A")
    return make_reply(f"A reply from {request.body['model']}.")


@pytest.fixture(params=["wheel", "git"])
def tutorial(request, tmp_path):
    environment, working_directory = tmp_path / "environment", tmp_path / "work"
    run_uv("venv", "--python", sys.executable, environment)
    {"wheel": install_wheel, "git": install_git_url}[request.param](environment)

    pairs = [[index, f"I like thing{index}.", f"I own object{index}."] for index in range(8)]
    transitions = [[index, f"Oh, thing{index} needs my object{index}."] for index in range(8)]
    (tmp_path / "source.csv").write_bytes(samples.to_csv(pairs))
    (tmp_path / "target.csv").write_bytes(samples.to_csv(transitions))
    working_directory.mkdir()
    for name in ("inference", "analysis"):  # a user's modules, named as Segue's packages are
        (working_directory / f"{name}.py").write_text("raise SystemExit('The wrong module ran.')")

    with (
        ChatServer(play_models) as server,
        Installation(
            working_directory,
            environment / "bin/segue",
            is_first_use=True,
            ENDPOINT=server.endpoint,
            PATH=f"{environment / 'bin'}{os.pathsep}{os.defpath}",
        ) as installation,
    ):
        installation.env.pop("PYTHONPATH", None)
        yield Tutorial(installation, request.param)


def join_study(output, annotator_count):
    """Return a rater for each of the last `annotator_count` links in `output`."""
    links = re.findall(r"http://\S+", output)[-annotator_count:]
    return [Rater(link, is_remote=True) for link in links]


def answer_study(output, annotator_count, choose_answer):
    """Return the number of tasks that each annotator answered."""
    return [len(rater.answer_tasks(choose_answer)) for rater in join_study(output, annotator_count)]


def find_side(task, pattern):
    return "left" if re.search(pattern, task["left"]) else "right"


def write_transition(task):
    return {"text": f"{WRITTEN_PREFIX}: {task['target']}", "topics": ["one", "two"]}


def mark_false_claims(task):
    spans = [
        {"start": match.start(), "end": match.end(), "category": "contradicted"}
        for match in re.finditer(FALSE_CLAIM_PATTERN, task["response"])
    ]
    return {"errors": spans, "support": 1 if spans else 4}


def send_chat_message(rater, content):
    """Wait for the bot's reply, and return the conversation."""

    def post_message():  # idempotent, so it also polls
        return rater.http_client.post(
            f"/api/v1/tasks/{rater.task['id']}/messages/",
            json={"id": content, "content": content},
            headers={"Authorization": f"Bearer {rater.token}"},
        ).raise_for_status()

    wait_until(lambda: not post_message().json()["pending"], timeout=180, interval=0.2)
    return post_message().json()["messages"]


def follow_otters_study(tutorial):
    assert "8 items" in tutorial.run_block("import source.csv")
    output = tutorial.run_block("create written")
    for url in (output.split()[-1], f"{tutorial.installation.url}/static/annotation/annotate.js"):
        assert httpx.get(url, trust_env=False).status_code == 200
    assert answer_study(output, 1, write_transition) == [5]

    output = tutorial.run_block("create labels")
    assert answer_study(output, 2, lambda _: {"strategy": "bridging"}) == [5, 5]
    output = tutorial.run_block("corpus otters")
    assert "from human, written" in output and re.search(r"(?i)bridging.* 100\.0", output)
    rows = csv.DictReader(tutorial.read_output("labels.csv").splitlines())
    assert [row["label"] for row in rows] == ["bridging"] * 5

    output = tutorial.run_block("create vote")
    counts = answer_study(output, 3, lambda task: {"less_abrupt": find_side(task, WRITTEN_PREFIX)})
    assert counts == [5, 5, 5]
    assert re.search(r"written vs\. gpt2\s+100\.0", tutorial.run_block("report vote"))


def follow_c2t2_study(tutorial):
    def prefer_ours(task):
        side = find_side(task, "three hearts|no bones|four strings")
        return {"naturalness": "tie", "appropriateness": side}

    assert "3 items" in tutorial.run_block("import outputs.jsonl")
    invitations = tutorial.run_block("create table5")
    simulator_url = tutorial.run_block("publish table5").split()[-1]
    assert httpx.get(simulator_url, trust_env=False, timeout=60).status_code == 200
    assert answer_study(invitations, 3, prefer_ours) == [6, 6, 6]
    tutorial.run_block("report table5")
    latex = tutorial.read_output("table5.tex")
    assert re.search(r"ours vs\. generic & \$0\.0\$ & \$100\.0\$ & \$0\.0\$.*\$100\.0\$", latex)
    with zipfile.ZipFile(tutorial.installation.directory / "table5.zip") as archive:
        assert "methods.md" in archive.namelist()


def follow_side_by_side_study(tutorial):
    output = tutorial.run_block("create sides")
    assert "small has 4 responses" in output and "large has 4 responses" in output
    [task_count] = answer_study(output, 1, lambda _: {"overall": 2, "rationale": "It is clearer."})
    assert task_count > 0  # real models may write identical replies, which tie automatically
    assert f"smol: {2 * task_count} votes" in tutorial.run_block("judge sides")
    html = tutorial.read_output("sides.html")
    assert "smol" in html and "It is clearer." in html


def follow_span_study(tutorial):
    assert answer_study(tutorial.run_block("create errors"), 2, mark_false_claims) == [6, 6]
    tutorial.run_block("report errors")
    html = tutorial.read_output("errors.html")
    assert "F1" in html and all(word in html for word in FALSE_CLAIM_PATTERN.split("|"))


def follow_chat_study(tutorial):
    [rater] = join_study(tutorial.run_block("create talk"), 1)

    def chat_and_rate(_):
        send_chat_message(rater, "Hello")
        assert len(send_chat_message(rater, "Why")) == 4
        return {"overall": 70}

    assert len(rater.answer_tasks(chat_and_rate)) == 4
    assert re.search(r"smol.*70", tutorial.run_block("report talk"))
    records = [json.loads(line) for line in tutorial.read_output("talk.jsonl").splitlines()]
    assert sorted(record["system"] for record in records) == ["control"] * 2 + ["smol"] * 2


def test_tutorial_runs_outside_checkout(tutorial):
    tutorial.start_server()
    follow_otters_study(tutorial)
    follow_c2t2_study(tutorial)
    follow_side_by_side_study(tutorial)
    follow_span_study(tutorial)
    follow_chat_study(tutorial)
    assert not tutorial.blocks
    assert tutorial.installation.stop_server() == 0
    assert "Traceback" not in tutorial.installation.server.log.read_text()
