"""Uses todo-api through the official Python client, and prints what it saw as JSON."""

import asyncio
import json
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def main(base: str, mode: str) -> None:
    async with httpx2.AsyncClient(timeout=60, trust_env=False) as http:
        answer = await http.post(f"{base}/api/auth/token", json={"username": "alice", "password": "password"})
        http.headers["authorization"] = f"Bearer {answer.raise_for_status().json()['token']}"

        async with Client(streamable_http_client(f"{base}/mcp", http_client=http), mode=mode) as client:
            listing = await client.list_tools()
            created = (await client.call_tool("todos_create", {"title": "Water the plants"})).structured_content
            read = (await client.call_tool("todos_get", {"id": created["id"]})).structured_content
            tools = sorted(tool.name for tool in listing.tools)
            print(json.dumps({"revision": client.protocol_version, "tools": tools, "created": created, "read": read}))


if __name__ == "__main__":
    asyncio.run(main(base=sys.argv[1], mode=sys.argv[2]))
