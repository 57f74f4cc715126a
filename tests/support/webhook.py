"""A loopback HTTP server that receives notifications."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.utils import timezone

from core.actors import SYSTEM
from notifications import delivery, destinations
from notifications.models import Destination

SECRET = "hook-secret"


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.can_reply.wait(30)
        if self.server.status == 200:
            self.server.messages.append(message)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.path.encode())  # services quote the request in their errors

    def log_message(self, *_):
        pass


class WebhookServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), WebhookHandler)
        self.url = f"json://127.0.0.1:{self.server_port}/{SECRET}"
        self.messages, self.status, self.can_reply = [], 200, threading.Event()
        self.can_reply.set()

    def add_destination(self, name="hook", account=""):
        request = destinations.NewDestination(
            name=name, url=self.url, account=account, all=not account
        )
        return destinations.add_destination(request, SYSTEM)

    def run_sweep(self):
        """Deliver to every destination in this thread, and return the new messages."""
        previous_count = len(self.messages)
        Destination.objects.update(next_check_at=timezone.now())
        for destination in delivery.claim_due_destinations():
            delivery.deliver_events(destination)
        return self.messages[previous_count:]

    def collect_titles(self):
        return [message["title"] for message in self.run_sweep()]


@pytest.fixture
def webhook():
    with WebhookServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.can_reply.set()
        server.shutdown()
