"""The scheduler thread of the default worker."""

import threading

from celery.beat import Scheduler

from webapp.operations import processes


def test_scheduler_restarts_after_error_and_writes_no_file(monkeypatch, tmp_path, caplog):
    errors, has_restarted = [OSError("The disk is full."), SystemExit()], threading.Event()

    def raise_next_error(_):
        if len(errors) == 1:
            has_restarted.set()
        raise errors.pop(0)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Scheduler, "tick", raise_next_error)
    monkeypatch.setattr(processes, "SCHEDULER_RESTART_DELAY_SECONDS", 0)
    monkeypatch.setattr(processes.django, "setup", lambda: None)
    for name in ("detach_stdin", "exit_with_parent", "run_worker"):
        monkeypatch.setattr(processes, name, lambda *_: None)
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "webapp.settings")
    processes.main("worker", "default", processes.SCHEDULER_FLAG)
    assert (has_restarted.wait(5), list(tmp_path.iterdir())) == (True, [])
    assert "The disk is full." in caplog.text
