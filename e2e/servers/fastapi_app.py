"""An ordinary FastAPI application, which knows nothing of MCP."""

import asyncio
import os
from typing import Annotated, Literal

import uvicorn
from fastapi import Cookie, Depends, FastAPI, Form, Header, HTTPException, Query, Response, UploadFile
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field

app = FastAPI(title="Pantry")


def require_key(credentials: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> None:
    if credentials.credentials != os.environ["PANTRY_KEY"]:
        raise HTTPException(401, "wrong key")


class Jar(BaseModel):
    label: str = Field(description="What is in it.")
    grams: int = Field(gt=0)
    note: str | None = None


class Change(BaseModel):
    grams: int | None = None
    note: str | None = None


jars: dict[str, Jar] = {}


@app.get("/health", include_in_schema=False)
def health() -> str:
    return "ok"


@app.get("/jars", operation_id="list_jars")
def list_jars(response: Response, label: Annotated[list[str], Query()]) -> list[Jar]:
    """Lists the jars with these labels."""
    found = [jar for jar in jars.values() if jar.label in label]
    response.headers["X-Total-Count"] = str(len(found))
    return found


@app.get("/jars/{name}/recipe", operation_id="get_recipe")
def get_recipe(name: str) -> str:
    return f"the secret recipe of {name}"


@app.get("/jars/{name}", operation_id="get_jar")
def get_jar(name: str) -> Jar:
    if name not in jars:
        raise HTTPException(404, "no such jar")
    return jars[name]


@app.put("/jars/{name}", operation_id="put_jar", dependencies=[Depends(require_key)])
def put_jar(name: str, jar: Jar) -> Jar:
    jars[name] = jar
    return jar


@app.patch("/jars/{name}", operation_id="change_jar", dependencies=[Depends(require_key)])
def change_jar(name: str, change: Change) -> Jar:
    jars[name] = get_jar(name).model_copy(update=change.model_dump(exclude_unset=True))
    return jars[name]


@app.delete("/jars/{name}", operation_id="remove_jar", status_code=204, dependencies=[Depends(require_key)])
def remove_jar(name: str) -> None:
    del jars[name]


@app.post("/orders", operation_id="order")
def order(
    customer: Annotated[str, Form()],
    x_priority: Annotated[Literal["low", "high"], Header()],
    lang: Annotated[str, Cookie()],
) -> dict[str, str]:
    return {"customer": customer, "priority": x_priority, "lang": lang}


@app.post("/photos", operation_id="upload")
async def upload(caption: Annotated[str, Form()], files: list[UploadFile]) -> dict[str, object]:
    return {"caption": caption, "files": [[file.filename, (await file.read()).hex()] for file in files]}


@app.get("/slow", operation_id="slow")
async def slow() -> None:
    await asyncio.sleep(5)


if __name__ == "__main__":
    uvicorn.run(app, host=os.environ["HOST"], port=int(os.environ["PORT"]), log_level="warning")
