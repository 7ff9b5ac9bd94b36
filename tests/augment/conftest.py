"""Small resources and a stand-in chat service, made here so that no test downloads anything."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.augment.resources import masked_model, spacy_pipeline


@pytest.fixture(scope="session")
def pipeline(tmp_path_factory):
    return spacy_pipeline(tmp_path_factory.mktemp("pipeline"))


@pytest.fixture(scope="session")
def word_filler(tmp_path_factory):
    return masked_model(tmp_path_factory.mktemp("filler"))


class ChatHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        answer = self.server.answer(body["messages"][0]["content"])
        choice = {"index": 0, "message": {"role": "assistant", "content": answer}}
        reply = json.dumps({"object": "chat.completion", "choices": [choice]}).encode()
        self.send_response(answer if isinstance(answer, int) else 200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def chat():
    """Set `answer` to a function from the prompt to a text, or to an HTTP status."""
    with ThreadingHTTPServer(("127.0.0.1", 0), ChatHandler) as server:
        server.requests = []
        server.options = {"endpoint": f"http://127.0.0.1:{server.server_port}/v1", "model": "m"}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
