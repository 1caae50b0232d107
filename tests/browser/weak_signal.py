"""A relay between a phone and a real hub, that is as bad as a test wants."""

import select
import socket
import time
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Relay(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"
        self.hub_port = None
        #: "good", "none", or "poor": 160 kbit/s, with one reply lost and one photo cut short.
        self.signal = "good"
        self.lost_replies = self.cut_photos = 0


class _Connection(BaseRequestHandler):
    def handle(self):
        relay, phone, asked = self.server, self.request, b""
        with socket.create_connection(("127.0.0.1", relay.hub_port)) as hub, suppress(OSError):
            while True:
                source = select.select([phone, hub], [], [])[0][0]
                data = source.recv(2000 if relay.signal == "poor" else 1 << 20)
                if not data or relay.signal == "none":
                    return
                if source is phone:
                    asked = data if data.startswith((b"GET /", b"PUT /", b"POST /")) else asked
                if relay.signal == "poor":
                    time.sleep(len(data) / 20_000)
                    if self.is_cut(asked, data, replying=source is hub):
                        return
                (hub if source is phone else phone).sendall(data)

    def is_cut(self, asked, data, replying):
        relay, is_photo = self.server, b"/photos/" in asked[:200]
        if asked.startswith(b"PUT") and replying and not is_photo and not relay.lost_replies:
            relay.lost_replies += 1
            return True
        if is_photo and not replying and data is not asked and not relay.cut_photos:
            relay.cut_photos += 1
            return True
        return False
