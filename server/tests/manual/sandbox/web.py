"""Stands in for other people's services: an identity provider that only describes itself, and a receiver that prints what it gets."""

import json
import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DISCOVERY = "/.well-known/openid-configuration"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if not self.path.endswith(DISCOVERY):
            return self.answer({"keys": []} if self.path.endswith("/keys") else {})
        issuer = f"https://{self.headers['host']}{self.path.removesuffix(DISCOVERY)}"
        self.answer({
            "issuer": issuer,
            "authorization_endpoint": f"{issuer}/auth",
            "token_endpoint": f"{issuer}/token",
            "jwks_uri": f"{issuer}/keys",
            "response_types_supported": ["code"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["RS256"],
        })

    def do_POST(self):
        print(self.rfile.read(int(self.headers.get("content-length", 0))).decode())
        self.answer({})

    def answer(self, value):
        body = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", len(body))
        self.end_headers()
        self.wfile.write(body)


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("/etc/ssl/web.pem", "/etc/ssl/web.key")
server = ThreadingHTTPServer((sys.argv[1], 443), Handler)
server.socket = tls.wrap_socket(server.socket, server_side=True)
server.serve_forever()
