"""Compares a call with a token of the sign-in bridge with the same call behind the plain gate."""

import argparse
import base64
import hashlib
import http.client
import json
import os
import re
import secrets
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

from compare import SMALL_CALL
from load import SERVER_CORE, measure, running


def sign_in(url: str) -> str:
    """Does what a client and its user's browser do, and gives the access token."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)

    def send(path: str, body: str | None, headers: dict[str, str]) -> tuple[http.client.HTTPMessage, str]:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.headers, response.read().decode()

    _, registered = send("/oauth/register", json.dumps({"redirect_uris": ["http://localhost/"]}), {})
    client = {"client_id": json.loads(registered)["client_id"]}
    verifier = secrets.token_urlsafe(32)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    query = {**client, "response_type": "code", "code_challenge": challenge, "code_challenge_method": "S256"}
    browser = {"Authorization": "Bearer member"}
    headers, page = send(f"/oauth/authorize?{urlencode(query)}", None, browser)
    browser["Cookie"] = headers["Set-Cookie"].split(";")[0]
    form = {"request": re.findall(r'name="request" value="(.+?)"', page)[0], "decision": "allow"}
    headers, _ = send("/oauth/authorize", urlencode(form), browser)
    code = parse_qs(urlsplit(headers["Location"]).query)["code"][0]
    redemption = {**client, "grant_type": "authorization_code", "code": code, "code_verifier": verifier}
    _, tokens = send("/oauth/token", urlencode(redemption), {})
    return str(json.loads(tokens)["access_token"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the folder of the release builds")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seconds", type=int, default=1)
    options = parser.parse_args()
    if options.rounds < 3:
        parser.error("--rounds must be at least 3, to show the spread")

    server = str(options.programs / "bench-server")
    with tempfile.TemporaryDirectory() as store:
        os.environ["STORE"] = store
        with (
            running([server, "throughline-gated"], SERVER_CORE) as gated,
            running([server, "throughline-bridged"], SERVER_CORE) as bridged,
        ):
            headers = {**SMALL_CALL.headers, "Authorization": f"Bearer {sign_in(bridged[1])}"}
            rows = [(gated, SMALL_CALL), (bridged, replace(SMALL_CALL, headers=headers))]
            _warm_up, *rounds = (
                [measure(*place, work, options.seconds).cpu_microseconds for place, work in rows]
                for _ in range(options.rounds + 1)
            )

    plain, with_bridge = map(statistics.median, zip(*rounds, strict=True))
    low, ratio, high = statistics.quantiles(ours / theirs for theirs, ours in rounds)
    print(f"CPU per call: {plain:.1f} µs behind the plain gate, and {with_bridge:.1f} µs with a bridge token")
    print("\n| CPU ratio | Median | Middle half |\n| --- | ---: | ---: |")
    print(f"| Bridge token, to the plain gate | {ratio:.2f} | {low:.2f} to {high:.2f} |")


if __name__ == "__main__":
    main()
