"""Declines and accepts a confirmation, reads a resource and gets a prompt, through the official Python client."""

import asyncio
import json
import sys
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitRequestParams, ElicitResult


async def main(url: str, token: str, mode: str) -> None:
    answers = [ElicitResult(action="decline"), ElicitResult(action="accept", content={"confirm": True})]
    shown: list[str] = []

    async def answer(context: Any, params: ElicitRequestParams) -> ElicitResult:
        shown.append(params.message)
        return answers.pop(0)

    async with httpx2.AsyncClient(timeout=60, trust_env=False, headers={"authorization": f"Bearer {token}"}) as http:
        transport = streamable_http_client(url, http_client=http)
        async with Client(transport, mode=mode, elicitation_callback=answer) as client:
            created = await client.call_tool("todos_create", {"title": "Feed the snake"})
            item = {"id": created.structured_content["id"]}
            seen = {
                "declined": await client.call_tool("todos_remove", item),
                "resource": await client.read_resource(f"api:///api/todos/{item['id']}"),
                "prompt": await client.get_prompt("plan_day"),
                "accepted": await client.call_tool("todos_remove", item),
                "after": await client.call_tool("todos_get", item),
            }
            dumped = {name: result.model_dump(mode="json", by_alias=True) for name, result in seen.items()}
            print(json.dumps({"revision": client.protocol_version, "shown": shown, **item, **dumped}))


if __name__ == "__main__":
    asyncio.run(main(url=sys.argv[1], token=sys.argv[2], mode=sys.argv[3]))
