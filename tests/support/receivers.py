"""A web server that keeps what it is sent, and answers as it is told."""

import contextlib
import http.server
import threading
import time
import types


@contextlib.contextmanager
def receiver():
    """It takes its `answers`, each a status and a body, in turn, and then gives 204. None never ends."""
    state = types.SimpleNamespace(received=[], answers=[])

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            state.received.append((self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0))))
            answer = state.answers.pop(0) if state.answers else (204, b"")
            with contextlib.suppress(OSError):
                self.answer(*answer) if answer else self.dribble()

        def answer(self, status, body):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        def dribble(self):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while self.wfile.write(b"."):
                time.sleep(0.02)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}/hooks/made-up-key"
        try:
            yield state
        finally:
            server.shutdown()


#: Variables with which httpx cannot make a client, each with a word of the message.
BROKEN_SETTINGS = [
    ("ALL_PROXY", "socks5://127.0.0.1:1", "proxy"),
    ("HTTP_PROXY", "http://127.0.0.1:port", "proxy"),
    ("HTTPS_PROXY", "ftp://127.0.0.1", "proxy"),
    ("SSL_CERT_FILE", "/no/such/file.pem", "certificate"),
]
