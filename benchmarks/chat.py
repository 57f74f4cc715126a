"""Live chat through a real server and its chat worker, with simulated annotators on loopback.

python -m benchmarks.chat endpoint|local
"""

import argparse
import asyncio
import json
import random
import socket
import time
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from aiohttp import web

from benchmarks.common import print_json, set_up_django, time_call
from benchmarks.server import LoadGenerator, Server, generate_items_csv

ANNOTATOR_COUNT, TURN_COUNT, MAX_THINK_SECONDS = 100, 8, 2
ENDPOINT_SECONDS = 2
OTHER_ANNOTATOR_COUNT, OTHER_THINK_SECONDS = 5, 0.5
POLL_SECONDS = 0.35  # as on the annotation page
LOCAL_RECIPE = {"model": "HuggingFaceTB/SmolLM2-135M-Instruct", "max_new_tokens": 64}
OPENING_MESSAGES = [
    {"role": "user", "content": "Hello!"},
    {"role": "assistant", "content": "Hello! What shall we talk about?"},
]
TOPIC_TEXT = (
    "bread chess cycling gardening jazz knitting maps owls "
    "painting pottery rain sailing stars tea trains volcanoes"
)
LOCAL_MESSAGES = [f"I have been reading about {topic}. Any tips?" for topic in TOPIC_TEXT.split()]


@dataclass
class ChatLoadGenerator(LoadGenerator):
    reply_latencies: list[float] = field(
        default_factory=list
    )  # from sending to reading, in seconds

    async def run_chat(self, link: str, messages: list[str], max_think_seconds: float = 0) -> None:
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            payload = await self.post_json(session, f"join/{link.split('/')[-2]}", consent=True)
            if not (task := payload["task"]):
                return
            session.headers["Authorization"] = f"Bearer {payload['token']}"
            url = f"{self.url}/api/v1/tasks/{task['id']}/messages/"
            try:
                for index, content in enumerate(messages):
                    await asyncio.sleep(random.uniform(0, max_think_seconds))
                    await self.exchange_message(session, url, index, content)
            except (aiohttp.ClientError, TimeoutError) as error:
                self.error_counts[str(getattr(error, "status", type(error).__name__))] += 1

    async def exchange_message(
        self, session: aiohttp.ClientSession, url: str, index: int, content: str
    ) -> None:
        start = time.perf_counter()
        reply = await (await session.post(url, json={"id": index, "content": content})).json()
        while reply["pending"]:
            await asyncio.sleep(reply["poll_after"] + POLL_SECONDS)
            reply = await (await session.get(url, params={"poll": 1})).json()
        if len(reply["messages"]) == 2 * (index + 1):
            self.reply_latencies.append(time.perf_counter() - start)
        else:
            self.error_counts["no reply"] += 1


def create_chat_study(server: Server, recipe: dict[str, Any], **config: Any) -> str:
    """Return the link of a study with one bot, and an item for each annotator."""
    items = ({"id": index, "context": OPENING_MESSAGES} for index in range(ANNOTATOR_COUNT + 1))
    files = {"files": ("items.jsonl", "\n".join(map(json.dumps, items)).encode())}
    server.api.post("datasets/", data={"name": "chat"}, files=files).raise_for_status()
    server.api.post("datasets/chat/bots/", json={"name": "bot"} | recipe).raise_for_status()
    return server.create_study("chat", kind="chat", config=config)


async def reply_after_delay(request: web.Request) -> web.Response:
    await request.read()
    await asyncio.sleep(ENDPOINT_SECONDS)
    message = {"role": "assistant", "content": "That sounds lovely. What happened next?"}
    return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})


async def benchmark_endpoint(server: Server) -> None:
    """Measure the delay that Segue adds to an endpoint's, and the answers of another study."""
    application = web.Application()
    application.router.add_post("/v1/chat/completions", reply_after_delay)
    await (runner := web.AppRunner(application)).setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener).start()
    endpoint = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    link = create_chat_study(server, {"model": "delayed", "endpoint": endpoint})
    server.import_dataset("other", generate_items_csv(1_000))
    other_link = server.create_study("other")
    await ChatLoadGenerator(server.url).run_chat(link, ["Are you there?"])  # the worker starts

    load, messages = ChatLoadGenerator(server.url), ["We hiked around a lake."] * TURN_COUNT
    cpu_start = server.get_cpu_seconds()
    chats = asyncio.gather(
        *(load.run_chat(link, messages, MAX_THINK_SECONDS) for _ in range(ANNOTATOR_COUNT))
    )
    other_annotators = (
        load.run_annotator(other_link, chats.done, OTHER_THINK_SECONDS)
        for _ in range(OTHER_ANNOTATOR_COUNT)
    )
    await asyncio.gather(chats, *other_annotators)
    await runner.cleanup()
    added_seconds = sorted(latency - ENDPOINT_SECONDS for latency in load.reply_latencies)
    print_json(
        replies=len(added_seconds),
        added_p50_s=round(added_seconds[len(added_seconds) // 2], 2),
        added_p95_s=round(added_seconds[int(0.95 * (len(added_seconds) - 1))], 2),
        other_answers=len(load.answer_latencies),
        other_p95_ms=load.compute_latency_ms(0.95),
        cpu_ms_per_reply=round(1_000 * (server.get_cpu_seconds() - cpu_start) / len(added_seconds)),
        errors=dict(load.error_counts),
    )


async def measure_concurrent_chats(server: Server) -> tuple[float, ChatLoadGenerator]:
    """Return the seconds from the first join to the last reply."""
    link = create_chat_study(server, LOCAL_RECIPE, min_reply_seconds=0)
    await ChatLoadGenerator(server.url).run_chat(link, ["Are you there?"])  # the model loads
    load, start = ChatLoadGenerator(server.url), time.perf_counter()
    await asyncio.gather(*(load.run_chat(link, [message]) for message in LOCAL_MESSAGES))
    return time.perf_counter() - start, load


def measure_serial_replies() -> float:
    """Return the seconds for the same prompts one at a time, with no server, queue or polling."""
    set_up_django()
    from dialogues.messages import Message, load_response
    from dialogues.models import Item
    from inference.backends.registry import create_backend
    from inference.chat.prompts import build_options, build_prompt
    from inference.generation.recipes import Recipe

    backend = create_backend(recipe := Recipe.model_validate(LOCAL_RECIPE))
    item = Item(system_prompt="")
    opening = load_response("", OPENING_MESSAGES)

    def write_reply(text: str) -> None:
        prompt = build_prompt(recipe, backend, item, [*opening, Message("user", text)])
        backend.complete_prompts([prompt], build_options(recipe, backend))

    write_reply("Are you there?")
    return sum(time_call(write_reply, message)[0] for message in LOCAL_MESSAGES)


def benchmark_local_model() -> None:
    with Server() as server:
        seconds, load = asyncio.run(measure_concurrent_chats(server))
    concurrent_rate = len(load.reply_latencies) / seconds
    serial_rate = len(LOCAL_MESSAGES) / measure_serial_replies()
    print_json(
        chats=len(LOCAL_MESSAGES),
        replies_per_s=round(concurrent_rate, 2),
        serial_replies_per_s=round(serial_rate, 2),
        speedup=round(concurrent_rate / serial_rate, 1),
        errors=dict(load.error_counts),
    )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("benchmark", choices=["endpoint", "local"])
    if parser.parse_args().benchmark == "local":
        benchmark_local_model()
        return
    with Server() as server:
        asyncio.run(benchmark_endpoint(server))


if __name__ == "__main__":
    main()
