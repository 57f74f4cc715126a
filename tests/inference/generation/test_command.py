"""`segue generate`, through real Celery workers."""

import sqlite3

import pytest

from tests.support.installation import Installation, wait_until

GENERATE = ("generate", "data", "--system", "m")


@pytest.fixture
def model_options(download_model):
    return ["--model", download_model("distilbert/distilgpt2"), "--max-new-tokens", "6"]


def test_generate_resumes_and_records_provenance(installation, model_options):
    installation.import_samples()
    output = installation.run(*GENERATE, *model_options, "--limit", 2)
    assert output.startswith("m has 2 responses in data.\n") and "Tokens: " in output
    assert "another seed" in installation.run_failing(*GENERATE, "--seed", 5)
    assert installation.run(*GENERATE).startswith("m has 6 responses in data.\n")
    with sqlite3.connect(installation.directory / "home/segue.sqlite3") as database:
        query = "SELECT provenance FROM dialogues_system WHERE name = 'm'"
        [(provenance,)] = database.execute(query)
    assert "distilgpt2" in provenance
    for key in ("revision", "seed", "instruction", "torch", "transformers"):
        assert f'"{key}"' in provenance


def test_missing_directory_is_reported(installation):
    installation.import_samples()
    assert "has no directory" in installation.run_failing(*GENERATE, "--model", "./gone")


def test_killed_worker_loses_and_duplicates_no_response(tmp_path, redis_url, model_options):
    with Installation(tmp_path, SEGUE_BROKER_URL=redis_url, OMP_NUM_THREADS="1") as installation:
        installation.import_samples(400)
        database = sqlite3.connect(tmp_path / "home/segue.sqlite3")

        def count_rows(from_clause):
            return database.execute(f"SELECT COUNT(*) FROM {from_clause}").fetchone()[0]

        workers = [installation.start_process("worker", "--queue", "gpu") for _ in range(2)]
        wait_until(lambda: count_rows("core_worker") == 2)
        command = installation.start_process(*GENERATE, *model_options)
        wait_until(lambda: count_rows("core_chunk WHERE worker_id IS NOT NULL") == 2)
        workers[0].kill()
        assert command.wait(300) == 0, command.log.read_text()
        assert "m has 400 responses" in command.log.read_text()
        assert count_rows("core_chunk WHERE attempts = 2") == 1


def test_shared_broker_without_worker_is_reported(tmp_path, redis_url):
    with Installation(tmp_path, SEGUE_BROKER_URL=redis_url) as installation:
        installation.import_samples()
        assert "segue worker --queue gpu" in installation.run_failing(*GENERATE)
