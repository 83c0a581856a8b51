import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from typer.testing import CliRunner

from streamproc.cli import cli


class Receiver(BaseHTTPRequestHandler):
    """Gives the server's `answers` in turn, then 200. `None` hangs up."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.append((self.headers["Idempotency-Key"], body))
        if answer := self.server.answers.pop(0) if self.server.answers else (200, {}):
            self.send_response(answer[0])
            for header in answer[1].items():
                self.send_header(*header)
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.posts, server.answers = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/secret-token"
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def run(monkeypatch):
    """Runs a command in this process, and leaves its logging as it is."""
    monkeypatch.setattr("streamproc.logs.log_for_people", lambda: None)

    def run(*arguments, deployment=None):
        environment = deployment and deployment.environment()
        return CliRunner().invoke(cli, list(map(str, arguments)), env=environment, catch_exceptions=False)

    return run
