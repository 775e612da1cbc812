"""The benchmark's API in FastAPI, published with FastMCP's `from_fastapi`."""

import importlib
import os

from fastapi import FastAPI
from pydantic import BaseModel


class Item(BaseModel):
    id: int
    name: str
    description: str = "A sturdy thing of the usual size, which comes in a box with a short printed manual."
    price: float = 19.99
    in_stock: bool = True
    tags: list[str] = ["home", "tools", "sale"]


class Page(BaseModel):
    items: list[Item]


PAGE = Page(items=[Item(id=number, name=f"Item number {number}") for number in range(500)])
api = FastAPI()


@api.get("/items/{id}", operation_id="get_item")
async def get_item(id: int) -> Item:
    """Gives one item."""
    return PAGE.items[id]


@api.get("/items", operation_id="list_items")
async def list_items() -> Page:
    """Lists all items."""
    return PAGE


if __name__ == "__main__":
    # Only the benchmark installs FastMCP, so the type checker must not look for it.
    server = importlib.import_module("fastmcp").FastMCP.from_fastapi(api)
    server.run(
        transport="http",
        host="127.0.0.1",
        port=int(os.environ["PORT"]),
        stateless_http=True,
        json_response=True,
        show_banner=False,
        log_level="warning",
        uvicorn_config={"access_log": False},
    )
