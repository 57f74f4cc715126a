import pytest

from tests.support.chat_server import ChatServer


@pytest.fixture
def chat_server(monkeypatch):
    monkeypatch.setenv("SEGUE_API_KEY", "a-secret-key")
    with ChatServer() as server:
        yield server
