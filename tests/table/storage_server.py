"""Serves one file on loopback through the two calls of Google's JSON API that reading takes, and prints its port.

It needs its own process, since Arrow holds the interpreter's lock during some requests.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Bucket(BaseHTTPRequestHandler):
    def do_GET(self):
        content = Path(sys.argv[1]).read_bytes()
        status, headers = 200, {}
        body = json.dumps({"bucket": "tables", "name": "orders", "size": len(content), "generation": 1}).encode()
        if "alt=media" in self.path and "private" in self.path:
            status, body = 403, b"{}"
        elif "alt=media" in self.path:
            start = int(re.match(r"bytes=(\d+)", self.headers.get("Range", "bytes=0")).group(1))
            status, body = 206, content[start:]
            headers = {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"}
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        print(server.server_port, flush=True)
        server.serve_forever()
