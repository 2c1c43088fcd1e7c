"""A mock of the Messages API on loopback. It keeps every request, and answers as a test has scripted."""

import json
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4


class MockModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.commands = deque()
        """Each answer runs the next of these with the Bash tool. With none left, it ends the turn."""
        self.may_answer = threading.Event()
        """While it is clear, a turn does not end."""
        self.may_answer.set()
        self.fails = False
        """While it is set, every request is refused, and none is kept."""
        self.input_tokens = 100
        """What the next answer says that the context holds. With too many, the host compacts."""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_close(self):
        self.may_answer.set()
        self.shutdown()
        super().server_close()

    def copies_of(self, text):
        """A request repeats the whole conversation, so this is the most that one request holds."""
        escaped = json.dumps(text)[1:-1]
        return max((json.dumps(request["messages"]).count(escaped) for request in list(self.requests)), default=0)

    def tool_results(self):
        contents = [message["content"] for message in self.requests[-1]["messages"]]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        return [block for block in blocks if block["type"] == "tool_result"]

    def events_for(self, request):
        self.requests.append(request)
        self.may_answer.wait()
        if self.commands and request.get("tools"):
            block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": "Bash", "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": self.commands.popleft()})}
            stop = "tool_use"
        else:
            block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Noted."}, "end_turn"
        usage, self.input_tokens = {"input_tokens": self.input_tokens, "output_tokens": 1}, 100
        message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": request["model"]}
        return [
            {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.partition("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        if self.server.fails:
            self.send_error(400)
            return
        events = self.server.events_for(json.loads(body))
        with suppress(ConnectionError):  # A test may end the host in the middle of a turn.
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write("".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode())

    def log_message(self, *_):
        pass
