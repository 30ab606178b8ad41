"""A loopback stand-in for a model provider, or for any other HTTP service."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Raw:
    """A reply in full. A body that is not bytes is an iterable of chunks, each sent as it is yielded."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "application/json"})


def chat(text=None, *calls):
    """A Chat Completions answer. Each call is a pair of name and arguments."""
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"id": f"call_{i}", "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
            for i, (name, args) in enumerate(calls)
        ]
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "test-model",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    }


def by_turn(*answers):
    """Answers each conversation with these in turn, going by how many answers it already holds."""
    return lambda seen: answers[sum(message["role"] == "assistant" for message in seen.json["messages"])]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        seen = Seen(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.seen.append(seen)
        reply = self.server.answer(seen)
        if not isinstance(reply, Raw):
            reply = Raw(json.dumps(reply).encode())
        with suppress(ConnectionError):
            self.send(reply)

    def send(self, reply):
        whole = isinstance(reply.body, bytes)
        framing = {"content-length": len(reply.body)} if whole else {"transfer-encoding": "chunked"}
        self.send_response(reply.status)
        for name, value in {**reply.headers, **framing}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if whole:
            self.wfile.write(reply.body)
            return
        for chunk in reply.body:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *arguments):
        pass


class Upstream(ThreadingHTTPServer):
    """Set `answer` to a function from `Seen` to JSON or `Raw`. Every request is kept in `seen`."""

    request_queue_size = 128

    def __init__(self, answer=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer or (lambda seen: Raw(b'{"error": {"message": "unexpected request"}}', 400))
        self.seen = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": "stand-in-key-0123456789"}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
