"""A static host under a sub-path, and a hub in memory for faults that the real one has not."""

import json
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

INVITATION = "spring-2-join"
_APP, _API = "/district/app", "/district/api/v1/"


class Site(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}{_APP}/"
        self.has_hub = False
        self.tokens = set()
        self.reports, self.photos, self.verdicts = {}, {}, {}
        #: Each request that was answered or dropped, as "METHOD path".
        self.log = []
        self.models = set()
        #: Given "METHOD path", it may return "drop", "lose reply", or a status and a body.
        self.interfere = lambda request: None
        self.changed = threading.Condition()

    def wait_for(self, condition):
        with self.changed:
            assert self.changed.wait_for(condition, timeout=120), self.log[-10:]

    def handle_error(self, request, client_address):
        """A browser that closes may hang up in mid-answer."""

    def answer(self, method, path, headers, body):
        if (method, path) == ("POST", "phones"):
            if json.loads(body)["invitation"] != INVITATION:
                return 410, {"detail": "No such invitation."}
            self.tokens.add(token := f"token-{len(self.log)}")
            return 201, {"token": token, "team": "North district"}
        if headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            return 401, {"detail": "Unknown token."}
        self.models.add(headers["Herdlens-Model"])
        if (method, path) == ("GET", "receipts"):
            return 200, {"receipts": [self._receipt(report) for report in self.reports]}
        report, photo = re.fullmatch(r"reports/([\w-]+)(?:/photos/([\w-]+))?", path).groups()
        if photo and report not in self.reports:
            return 404, {"detail": "No such report."}
        store, content = (self.photos, body) if photo else (self.reports, json.loads(body))
        if store.setdefault(photo or report, content) != content:
            return 409, {"detail": "This id has other content."}
        return 200, self._receipt(report)

    def _receipt(self, report):
        missing = [p["id"] for p in self.reports[report]["photos"] if p["id"] not in self.photos]
        return {"id": report, "missing_photos": missing, "verdict": self.verdicts.get(report)}


class _Handler(SimpleHTTPRequestHandler):
    def respond(self):
        site, request = self.server, f"{self.command} {self.path}"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        trouble = site.interfere(request)
        if isinstance(trouble, tuple):
            self.send(*trouble)
        elif trouble == "drop":
            self.close_connection = True
        elif site.has_hub and self.path.startswith(_API):
            with site.changed:
                answer = site.answer(self.command, self.path.removeprefix(_API), self.headers, body)
            if trouble != "lose reply":
                self.send(*answer)
        elif self.command == "GET" and self.path.startswith(f"{_APP}/"):
            self.directory, self.path = str(site.folder), self.path.removeprefix(_APP)
            del self.headers["If-Modified-Since"]  # It counts whole seconds.
            super().do_GET()
        else:
            self.send_error(404)
        with site.changed:
            site.log.append(request)
            site.changed.notify_all()

    do_GET = do_PUT = do_POST = respond  # noqa: N815

    def send(self, status, content):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def end_headers(self):
        self.send_header("Cache-Control", "no-store")  # So that only the app's own cache helps.
        super().end_headers()

    def log_message(self, *arguments):
        pass
