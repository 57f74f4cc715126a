import pytest

from inference.chat.dispatcher import Dispatcher


@pytest.fixture
def dispatcher(db):
    """Tests call `run_cycle` themselves, since another thread cannot see their transaction."""
    dispatcher = Dispatcher()
    yield dispatcher
    dispatcher.runners.close()
