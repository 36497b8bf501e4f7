"""A stand-in for GitHub's API, on loopback."""

import contextlib
import http.server
import json
import threading
from types import SimpleNamespace

from tfrepro.intake import github_api


@contextlib.contextmanager
def serving():
    """`pages` maps a path to (status, headers, document), or to a function of the request.

    `seen` collects the requests.
    """
    site = SimpleNamespace(pages={}, seen=[])

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            site.seen.append((self.path, self.headers.get("Authorization")))
            page = site.pages.get(self.path, (404, {}, {}))
            status, headers, document = page(self) if callable(page) else page
            body = document if isinstance(document, bytes) else json.dumps(document).encode()
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        site.address = f"http://127.0.0.1:{server.server_port}"
        try:
            yield site
        finally:
            server.shutdown()


@contextlib.contextmanager
def in_place_of_github(monkeypatch):
    """Serve, and send every request there, with no token and no rate limit spent."""
    with serving() as site:
        monkeypatch.setenv("GITHUB_API_URL", site.address)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("GITHUB_TOKEN", raising=False)
        monkeypatch.delenv("GH_TOKEN", raising=False)
        monkeypatch.setattr(github_api, "_spent_until", {})
        yield site
