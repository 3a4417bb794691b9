"""Runs one program beside a scripted model, which speaks the Anthropic, OpenAI and Gemini APIs.

This file is started in a new network namespace. It reads a job from stdin and prints the outcome, both as JSON.
A step is one answer of the model: {"think": text, "say": text, "calls": [{"name": tool, "input": arguments}]}.
"""

import contextlib
import fcntl
import json
import os
import random
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

PORT = 8787  # always free: the namespace is new
URL = f"http://127.0.0.1:{PORT}"
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


class Counts(NamedTuple):
    """The tokens of one answer. No two kinds overlap."""

    fresh: int
    cache_write: int
    cache_read: int
    visible: int
    reasoning: int

    @classmethod
    def of(cls, number):
        """Those of a run's answer with this number. A count that is lost or doubled changes any total."""
        generator = random.Random(number)
        return cls(*(generator.randrange(100, 1000) for _ in cls._fields))

    @property
    def prompt(self):
        return self.fresh + self.cache_write + self.cache_read

    @property
    def completion(self):
        return self.visible + self.reasoning

    def as_prov_means_them(self):
        return {"input": self.fresh + self.cache_write, "cached": self.cache_read, "output": self.completion}


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


def anthropic(body, step, counts):
    blocks = []
    if "think" in step:
        deltas = [
            {"type": "thinking_delta", "thinking": step["think"]},
            {"type": "signature_delta", "signature": "eA=="},
        ]
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if "say" in step:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": step["say"]}]))
    for call in step.get("calls", []):
        head = {"type": "tool_use", "id": new_id("toolu"), "name": call["name"], "input": {}}
        blocks.append((head, [{"type": "input_json_delta", "partial_json": json.dumps(call["input"])}]))
    usage = {
        "input_tokens": counts.fresh,
        "cache_creation_input_tokens": counts.cache_write,
        "cache_read_input_tokens": counts.cache_read,
        "output_tokens": counts.completion,
    }
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": body["model"], "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}}
    for index, (head, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": head}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    stop = "tool_use" if step.get("calls") else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def responses(body, step, counts):
    items = []
    if "think" in step:
        summary = [{"type": "summary_text", "text": step["think"]}]
        items.append({"type": "reasoning", "id": new_id("rs"), "encrypted_content": "eA==", "summary": summary})
    if "say" in step:
        content = [{"type": "output_text", "text": step["say"], "annotations": []}]
        phase = "commentary" if step.get("calls") else "final_answer"
        items.append({"type": "message", "id": new_id("msg"), "role": "assistant", "phase": phase, "content": content})
    for call in step.get("calls", []):
        item = call | {"id": new_id("fc"), "call_id": new_id("call"), "status": "completed", "type": "custom_tool_call"}
        if not isinstance(call["input"], str):
            item.update(type="function_call", arguments=json.dumps(item.pop("input")))
        items.append(item)
    head = {"id": new_id("resp"), "object": "response", "created_at": 0, "model": body["model"]}
    usage = {
        "input_tokens": counts.prompt,
        "input_tokens_details": {"cached_tokens": counts.cache_read, "cache_write_tokens": counts.cache_write},
        "output_tokens": counts.completion,
        "output_tokens_details": {"reasoning_tokens": counts.reasoning},
        "total_tokens": counts.prompt + counts.completion,
    }
    yield {"type": "response.created", "response": head | {"status": "in_progress", "output": []}}
    yield from ({"type": "response.output_item.done", "output_index": n, "item": item} for n, item in enumerate(items))
    yield {"type": "response.completed", "response": head | {"status": "completed", "output": items, "usage": usage}}


def chat(body, step, counts):
    delta = {"role": "assistant", "content": step.get("say"), "reasoning_content": step.get("think")}
    for index, call in enumerate(step.get("calls", [])):
        function = {"name": call["name"], "arguments": json.dumps(call["input"])}
        entry = {"index": index, "id": new_id("call"), "type": "function", "function": function}
        delta.setdefault("tool_calls", []).append(entry)
    head = {"id": new_id("chat"), "object": "chat.completion.chunk", "created": 0, "model": body["model"]}
    usage = {
        "prompt_tokens": counts.prompt,
        "prompt_tokens_details": {"cached_tokens": counts.cache_read, "cache_write_tokens": counts.cache_write},
        "completion_tokens": counts.completion,
        "completion_tokens_details": {"reasoning_tokens": counts.reasoning},
        "total_tokens": counts.prompt + counts.completion,
    }
    finish = "tool_calls" if step.get("calls") else "stop"
    yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage}
    yield "[DONE]"


def gemini(body, step, counts):
    parts = [{"thought": True, "text": step["think"]}] if "think" in step else []
    parts += [{"text": step["say"]}] if "say" in step else []
    for call in step.get("calls", []):
        parts.append({"functionCall": {"name": call["name"], "args": call["input"]}, "thoughtSignature": "eA=="})
    usage = {
        "promptTokenCount": counts.prompt,
        "cachedContentTokenCount": counts.cache_read,
        "candidatesTokenCount": counts.visible,
        "thoughtsTokenCount": counts.reasoning,
        "totalTokenCount": counts.prompt + counts.completion,
    }
    yield {
        "candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": parts}}],
        "usageMetadata": usage,
    }


APIS = {"/messages": anthropic, "/responses": responses, "/chat/completions": chat, ":streamGenerateContent": gemini}


def asked(body):
    """What the user, or a parent agent, has said so far. Tool calls and their results are left out."""
    for message in body.get("messages") or body.get("input") or body.get("contents"):
        if message.get("role") == "user" or message.get("type") == "agent_message":
            content = message.get("content") or message.get("parts")
            blocks = [{"text": content}] if isinstance(content, str) else content
            yield from (block.get("text") or block.get("encrypted_content") or "" for block in blocks)


def has_tools(body):
    """A request with no tools only wants a title."""
    return body.get("tools") or any("tools" in item for item in body.get("input", []))


class Model(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.requests.append(body)
        api = next((api for end, api in APIS.items() if self.path.partition("?")[0].endswith(end)), None)
        if not api:
            return self.send_error(404)
        frames = ""
        counts = Counts.of(len(self.server.requests))
        if has_tools(body):
            self.server.tokens.append(counts.as_prov_means_them())
        for event in api(body, self.step(body), counts):
            name = f"event: {event['type']}\n" if "type" in event else ""
            frames += f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n"
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(frames.encode())))
        self.end_headers()
        self.wfile.write(frames.encode())

    def step(self, body):
        """The next step for the newest message that has a script."""
        if has_tools(body):
            for text in reversed(list(asked(body))):
                for message, steps in self.server.scripts.items():
                    if message in text:
                        return steps.pop(0) if steps else {"say": "Done."}
        return {"say": "Done."}


def main():
    job = json.load(sys.stdin)
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("refusing to run: this network namespace has more than loopback")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    server.scripts, server.requests = job["scripts"], []
    server.tokens = []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        child = subprocess.Popen(job["argv"], cwd=job["cwd"], env=job["env"], start_new_session=True, **streams)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(180)
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGKILL)
        code = child.wait()
        output.seek(0)
        unused = [step for steps in server.scripts.values() for step in steps]
        outcome = {"code": code, "output": output.read(), "unused": unused}
        json.dump(outcome | {"requests": server.requests, "tokens": server.tokens}, sys.stdout)


if __name__ == "__main__":
    main()
