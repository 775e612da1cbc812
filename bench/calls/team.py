"""The program's settings for a team: a gate, rules, an audit file and metrics, with an issuer on loopback."""

import base64
import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

AUDIENCE = "https://mcp.example.com/mcp"
SETTINGS = """
metrics_listen = "127.0.0.1:0"
gate = {{ issuer = "{issuer}", audience = "{audience}", jwks_url = "{issuer}/keys.json" }}
audit.file = "audit.jsonl"

[[rules]]
methods = ["GET"]
scopes = ["items:read"]

[[rules]]
operations = ["*"]
claims = {{ "realm_access.roles" = "member" }}
"""


@dataclass(frozen=True)
class Team:
    config: Path
    token: str


def encoded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def openssl(*arguments: str, data: bytes = b"") -> bytes:
    return subprocess.run(["openssl", *arguments], input=data, check=True, capture_output=True).stdout


def signed_token(issuer: str, key: str) -> str:
    claims = {
        "iss": issuer,
        "aud": AUDIENCE,
        "sub": "248289761001",
        "exp": int(time.time()) + 86_400,
        "scope": "openid items:read",
        "realm_access": {"roles": ["user", "member"]},
    }
    text = ".".join(encoded(json.dumps(part).encode()) for part in ({"alg": "RS256", "kid": "bench"}, claims))
    return f"{text}.{encoded(openssl('dgst', '-sha256', '-sign', key, data=text.encode()))}"


@contextmanager
def team() -> Iterator[Team]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        key, public = str(folder / "key.pem"), folder / "public"
        openssl("genrsa", "-out", key, "2048")
        modulus = bytes.fromhex(openssl("rsa", "-in", key, "-noout", "-modulus").decode().split("=")[1])
        public.mkdir()
        keys = [{"kty": "RSA", "kid": "bench", "n": encoded(modulus), "e": "AQAB"}]
        (public / "keys.json").write_text(json.dumps({"keys": keys}))
        with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=str(public))) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            issuer = f"http://127.0.0.1:{server.server_port}"
            (folder / "team.toml").write_text(SETTINGS.format(issuer=issuer, audience=AUDIENCE))
            yield Team(folder / "team.toml", signed_token(issuer, key))
            server.shutdown()
        audit = folder / "audit.jsonl"
        if audit.exists() and not audit.stat().st_size:
            sys.exit("the program for a team recorded no call")
