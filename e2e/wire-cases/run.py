#!/usr/bin/env python3
"""Serves small OpenAPI documents with `throughline`, and checks what it lists, sends and answers."""

import argparse
import base64
import contextlib
import email
import email.policy
import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, cast
from urllib.parse import parse_qsl

Object = dict[str, Any]

TOOL = "op"
DOCUMENTS = "/documents/"
CASE_SECONDS = 30
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "wire-cases", "version": "1"}}


class Failure(Exception):
    """A case could not get as far as its expectations."""


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def excerpt(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 240 else f"{text[:240]}… ({len(text)} characters)"


def grouped(pairs: Iterable[tuple[str, Any]]) -> Object:
    """A value for each name, or a list of them where the name repeats."""
    groups: dict[str, list[Any]] = {}
    for name, value in pairs:
        groups.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in groups.items()}


def by_preference(accept: str) -> list[str]:
    def weight(item: str) -> float:
        found = re.search(r";\s*q=([\d.]+)", item)
        return float(found[1]) if found else 1

    items = sorted(filter(None, accept.split(",")), key=weight, reverse=True)
    return [item.split(";")[0].strip() for item in items]


def parsed(method: str, target: str, headers: Object, body: bytes) -> Object:
    """A request, in every form that an expectation may ask for."""
    path, _, query = target.partition("?")
    text, content_type = body.decode(errors="replace"), headers.get("content-type", "")
    request = {
        "line": f"{method} {path}",
        "target": target,
        "query": grouped(parse_qsl(query, True)),
        "headers": headers,
        "accept": by_preference(headers.get("accept", "")),
        "type": content_type.split(";")[0],
        "body": text,
        "form": grouped(parse_qsl(text, True)),
    }
    with contextlib.suppress(ValueError):
        request["json"] = json.loads(text)
    if request["type"] == "multipart/form-data":
        head = f"Content-Type: {content_type}\r\n\r\n".encode()
        parts = email.message_from_bytes(head + body, policy=email.policy.HTTP).iter_parts()
        request["parts"] = grouped(
            (
                str(part.get_param("name", header="content-disposition")),
                {
                    "filename": part.get_filename(),
                    "type": part.get_content_type(),
                    "body": cast(bytes, part.get_payload(decode=True)).decode(errors="replace"),
                },
            )
            for part in parts
        )
    return request


class Upstream(ThreadingHTTPServer):
    """Records requests, and gives its answers in turn. The last answer repeats."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.answers: list[Object] = [{"body": {"ok": True}}]
        self.files: dict[str, str] = {}
        self.requests: list[Object] = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Upstream
    is_reused = False

    def __getattr__(self, name: str) -> Callable[[], None]:
        if name.startswith("do_"):
            return self.record
        raise AttributeError(name)

    def record(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path in self.server.files:
            return self.answer({"body": self.server.files[self.path]})
        headers = {name.lower(): ", ".join(self.headers.get_all(name, [])) for name in self.headers}
        answer = self.server.answers[min(len(self.server.requests), len(self.server.answers) - 1)]
        self.server.requests.append(parsed(self.command, self.path, headers, body))
        if answer.get("hang_up_if_reused") and self.is_reused:
            self.close_connection = True
        else:
            self.answer(answer)

    def answer(self, answer: Object) -> None:
        self.is_reused = True
        body = base64.b64decode(answer["base64"]) if "base64" in answer else as_text(answer.get("body", "")).encode()
        self.send_response(answer.get("status", 200))
        self.send_header("Content-Type", answer.get("type", "application/json"))
        for name, value in {"Content-Length": str(len(body)), **answer.get("headers", {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: object) -> None:
        pass


def document(case: Object) -> str:
    if "yaml" in case:
        return "\n".join(case["yaml"]) + "\n"
    given = case.get("document", {})
    whole: Object = {} if "swagger" in given else {"openapi": "3.0.3"}
    whole |= {"info": {"title": "Case", "version": "1"}, "paths": {}, **given}
    if "route" in case:
        method, path = case["route"].split(" ")
        operation = {"operationId": TOOL, "responses": {"200": {"description": "Done"}}, **case.get("operation", {})}
        whole["paths"].setdefault(path, {})[method.lower()] = operation
    return json.dumps(whole)


def configure(case: Object, folder: Path, api: Upstream) -> Path:
    """Writes the document, its neighbours and the settings, and gives the path of the settings."""
    main = "openapi.yaml" if "yaml" in case else "openapi.json"
    files = {main: document(case), **{name: as_text(file) for name, file in case.get("files", {}).items()}}
    if case.get("download"):
        api.files = {DOCUMENTS + name: text for name, text in files.items()}
        files, main = {}, f"http://{api.host}{DOCUMENTS}{main}"
    settings = [f'openapi = "{main}"', f'base_url = "http://{api.host}"', *case.get("config", [])]
    for name, text in {**files, "throughline.toml": "\n".join(settings)}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder / "throughline.toml"


@contextlib.contextmanager
def session(program: Path, settings: Path, env: Object) -> Iterator[Callable[[str, Object], Object]]:
    """Starts the program over stdio, and gives a function that sends it one request."""
    command, pipe = [str(program), "serve", "--stdio", "--config", str(settings)], subprocess.PIPE
    with settings.with_name("log").open("wb") as log:
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=env, bufsize=0)
    stdin, stdout = process.stdin, process.stdout
    assert stdin and stdout
    watchdog = threading.Timer(CASE_SECONDS, process.kill)

    def send(message: Object) -> None:
        with contextlib.suppress(BrokenPipeError):
            stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def ask(method: str, params: Object) -> Object:
        send({"id": time.monotonic_ns() % 10**12, "method": method, "params": params})
        for answer in map(json.loads, lines):
            if "id" in answer:
                return dict(answer)
        raise Failure(f"expected an answer to {method}, got the log {log_of(settings)}")

    with process, open(stdout.fileno(), "rb", closefd=False) as lines:
        watchdog.start()
        try:
            ask("initialize", HELLO)
            send({"method": "notifications/initialized"})
            yield ask
        finally:
            watchdog.cancel()
            process.kill()


def log_of(settings: Path) -> str:
    return excerpt(settings.with_name("log").read_text(errors="replace").replace(f"{settings.parent}/", "").strip())


def named(arguments: Any, schema: Object) -> Any:
    """Replaces each key `~PATTERN` with the name of the first property whose name or schema matches."""
    if not isinstance(arguments, dict):
        return arguments
    properties, result = schema.get("properties", {}), {}
    for key, value in arguments.items():
        if key.startswith("~"):
            names = [name for name in properties if re.search(key[1:], f"{name} {as_text(properties[name])}")]
            if not names:
                raise Failure(f"expected an argument that matches {key[1:]}, got {excerpt(properties)}")
            key = names[0]
        result[key] = named(value, properties.get(key, {}))
    return result


def nested(arguments: Object, schema: Object) -> Object:
    """Moves the arguments that the tool does not list into the one object that it lists besides, if any."""
    properties = schema["properties"]
    loose = {key: value for key, value in arguments.items() if key not in properties}
    homes = [
        name for name in properties if name not in arguments and properties[name].get("type", "object") == "object"
    ]
    if not loose or len(homes) != 1:
        return arguments
    return {key: value for key, value in arguments.items() if key in properties} | {homes[0]: loose}


def observe(program: Path, case: Object, api: Upstream) -> Object:
    """Runs a case, and gives everything that its expectations can name."""
    api.answers = case.get("answers", api.answers)
    with tempfile.TemporaryDirectory() as folder:
        settings = configure(case, Path(folder), api)
        with session(program, settings, case.get("env", {})) as ask:
            tools = {tool["name"]: tool for tool in ask("tools/list", {})["result"]["tools"]}
            if TOOL not in tools:
                raise Failure(f"expected the tool `{TOOL}`, got {list(tools)} and the log {log_of(settings)}")
            schema, answers = tools[TOOL]["inputSchema"], []
            for given in case.get("calls", []):
                arguments = nested(given, schema) if case.get("may_nest") else named(given, schema)
                answers.append(ask("tools/call", {"name": TOOL, "arguments": arguments}))
                time.sleep(0.05)  # Lets the program return its connection to the pool.
    seen = {
        "tools": [name for name in tools if name not in ("query_data", "call_for_each")],
        "tool": tools[TOOL],
        "arguments": schema["properties"],
        "sent": [request["line"] for request in api.requests],
    }
    if api.requests:
        seen["request"] = api.requests[-1]
    if answers:
        result = answers[-1].get("result") or {"content": [{"text": answers[-1]["error"]["message"]}]}
        seen["result"] = as_text(result)
        seen["text"] = "\n".join(block.get("resource", block).get("text", "") for block in result["content"])
        seen["error"] = any("error" in answer or answer["result"].get("isError", False) for answer in answers)
    return seen


TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "$has": lambda got, pieces: got is not None and all(piece in as_text(got) for piece in pieces),
    "$lacks": lambda got, pieces: not any(piece in as_text(got) for piece in pieces),
    "$matches": lambda got, pattern: got is not None and bool(re.search(pattern, as_text(got))),
    "$admits": lambda got, samples: all(re.search(got or "", sample) for sample in samples),
    "$longest": lambda got, length: got is not None and len(got) <= length,
    "$json": lambda got, wanted: fits(json.loads(got), wanted),
    "$any": lambda got, choices: any(fits(got, choice) for choice in choices),
}


def fits(got: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict) and wanted and wanted.keys() <= TESTS.keys():
        with contextlib.suppress(ValueError, TypeError, re.error):
            return all(TESTS[name](got, operand) for name, operand in wanted.items())
        return False
    if isinstance(wanted, dict) and isinstance(got, dict):
        return got.keys() == wanted.keys() and all(fits(got[key], wanted[key]) for key in wanted)
    return json.dumps(got, sort_keys=True) == json.dumps(wanted, sort_keys=True)


def faults(seen: Object, expect: Object) -> Iterator[str]:
    """Only the last step of a path may be absent, and it then counts as null."""
    for path, wanted in expect.items():
        got: Any = seen
        for step in path.split("."):
            if not isinstance(got, dict | list):
                yield f"expected {path} {excerpt(wanted)}, got nothing there; text {excerpt(seen.get('text'))}"
                break
            got = (got if isinstance(got, dict) else {str(n): item for n, item in enumerate(got)}).get(step)
        else:
            if not fits(got, wanted):
                why = f"; text {excerpt(seen.get('text'))}" if path in ("error", "sent") else ""
                yield f"expected {path} {excerpt(wanted)}, got {excerpt(got)}{why}"


def first_fault(program: Path, case: Object) -> str | None:
    with Upstream() as api, Upstream() as other:
        text = json.dumps(case, ensure_ascii=False).replace("«api»", api.host).replace("«other»", other.host)
        case = json.loads(re.sub(r"«(\d+)\*(.*?)»", lambda found: int(found[1]) * found[2], text))
        try:
            seen, expect = observe(program, case, api), case["expect"]
            # A list gives several right outcomes, and any one of them is enough.
            found = [next(faults(seen, one), None) for one in (expect if isinstance(expect, list) else [expect])]
            fault = "; or ".join(map(str, found)) if all(found) else None
        except Failure as failure:
            fault = str(failure)
        return f"expected no request to another origin, got {other.requests[0]['line']}" if other.requests else fault


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("files", type=Path, nargs="*", default=sorted(Path(__file__).parent.glob("*.json")))
    parser.add_argument("--only", metavar="ID")
    options = parser.parse_intermixed_args()
    cases = [case for file in options.files for case in json.loads(file.read_bytes())]
    cases = [case for case in cases if options.only in (None, case["id"])]
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(lambda case: first_fault(options.program.resolve(), case), cases))
    for case, fault in zip(cases, outcomes):
        if fault:
            print(f"{case['id']}: {fault}")
    print(f"{outcomes.count(None)} of {len(cases)} hold")
    return int(any(outcomes) or not cases)


if __name__ == "__main__":
    sys.exit(main())
