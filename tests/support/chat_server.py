"""An OpenAI-compatible chat API on loopback, which can imitate the quirks of real services.

    with ChatServer(play_mistral) as server:
        ...  # use `server.endpoint`, then read `server.requests`

A service is a function from a `ChatRequest` to a `ChatResponse`. `make_reply` and `make_error`
build the responses of a new one.
"""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

REASONING = "The user expects a greeting.\nI will keep it secret-short."
REASONING_TOKEN_COUNT = 300
FLAGGED_WORD = "forbidden"  # a last message that has it is refused or filtered
OLLAMA_WINDOW_LENGTH = 400  # characters


class ChatRequest(NamedTuple):
    path: str
    headers: Any
    body: dict

    @property
    def last_text(self):
        return self.body["messages"][-1]["content"]

    @property
    def settings(self):
        return {key: value for key, value in self.body.items() if key not in ("model", "messages")}

    @property
    def budget(self):
        return self.body.get("max_tokens") or self.body.get("max_completion_tokens") or 10**6


class ChatResponse(NamedTuple):
    status: int
    body: Any
    headers: dict = {}


def make_reply(content=None, finish_reason="stop", reasoning_tokens=0, **message):
    """Without `content`, the message has no such key. Every prompt counts as 10 tokens."""
    message |= {"role": "assistant"} | ({} if content is None else {"content": content})
    usage = {
        "prompt_tokens": 10,
        "completion_tokens": len(str(content or "").split()) + reasoning_tokens,
        "completion_tokens_details": {"reasoning_tokens": reasoning_tokens},
    }
    choice = {"message": message, "finish_reason": finish_reason}
    return ChatResponse(200, {"model": "served-1", "choices": [choice], "usage": usage})


def make_error(message, status=400, **fields):
    return ChatResponse(status, {"error": {"message": message, **fields}})


def play_echo(request):
    """Repeat the first line of the last message."""
    return make_reply(f"Heard {request.last_text.splitlines()[0]}")


def play_openai_reasoning(request):
    if "max_tokens" in request.body:
        message = "This model does not take that parameter. Send 'max_completion_tokens'."
        return make_error(message, param="max_tokens", code="unsupported_parameter")
    if request.body.get("temperature", 1) != 1:
        message = "This model supports only the default value."
        return make_error(message, param="temperature", code="unsupported_value")
    return play_echo(request)


def play_openai_refusal(request):
    if FLAGGED_WORD in request.last_text:
        return make_reply(refusal="I will not answer that.")
    return play_echo(request)


def play_gemini(request):
    if "seed" in request.body:
        return ChatResponse(400, [make_error('Unknown name "seed": Cannot find field.').body])
    return play_echo(request)


def play_mistral(request):
    names = sorted(request.settings.keys() - {"max_tokens", "temperature", "top_p"})
    errors = [
        {"loc": ["body", name], "msg": "Not permitted", "input": request.body} for name in names
    ]
    if errors:
        return ChatResponse(422, {"object": "error", "message": {"detail": errors}, "param": None})
    return play_echo(request)


def play_claude(request):
    if {"temperature", "top_p"} <= request.body.keys():
        return make_error("`temperature` and `top_p` cannot both be specified.")
    return play_echo(request)


def play_azure(request):
    if "?api-version=" not in request.path or "/chat/completions?" not in request.path:
        return make_error("Resource not found", 404)
    if not request.headers.get("api-key"):
        return make_error("Access denied", 401)
    if FLAGGED_WORD in request.last_text:
        return make_error("The prompt was blocked.", param="prompt", code="content_filter")
    return play_echo(request)


def play_thinking_model(request, empty_content=""):
    """Spend a small budget on reasoning. With None for `empty_content`, omit that key."""
    if request.budget <= REASONING_TOKEN_COUNT:
        return make_reply(empty_content, "length", request.budget, reasoning=REASONING)
    return make_reply("Hello there.", "stop", REASONING_TOKEN_COUNT, reasoning_content=REASONING)


def play_deepseek_r1(request):
    """The template has opened the reasoning, so the output only closes it."""
    if request.budget <= REASONING_TOKEN_COUNT:
        return make_reply(REASONING, "length")
    return make_reply(f"{REASONING}\n</think>\n\nHello there.")


def play_ollama(request):
    """Silently drop the oldest non-system messages, and reply with the first message left."""
    messages = list(request.body["messages"])
    while sum(len(message["content"]) for message in messages) > OLLAMA_WINDOW_LENGTH:
        earlier = [message for message in messages[:-1] if message["role"] != "system"]
        if not earlier:
            break
        messages.remove(earlier[0])
    return make_reply(messages[0]["content"])


def play_no_system_role(request):
    if request.body["messages"][0]["role"] == "system":
        return make_error("System role not supported")
    return play_echo(request)


class ChatHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = ChatRequest(self.path, self.headers, body)
        self.server.requests.append(request)
        response = self.server.service(request)
        with suppress(ConnectionError):  # a cancelled client has disconnected
            self.send_response(response.status)
            for name, value in response.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(response.body).encode())

    def log_message(self, *_):
        pass


class ChatServer(ThreadingHTTPServer):
    """`service` may be replaced while it runs."""

    request_queue_size = 64

    def __init__(self, service=play_echo):
        super().__init__(("127.0.0.1", 0), ChatHandler)
        self.service, self.requests = service, []
        self.endpoint = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
