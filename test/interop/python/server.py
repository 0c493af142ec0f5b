"""An upstream: server.py official|fastmcp stdio|streamable-http|sse. It listens on loopback, at PORT."""

import os
import sys

from mcp import UrlElicitationRequiredError, types
from pydantic import BaseModel

library, transport = sys.argv[1:]
address = {"host": "127.0.0.1", "port": int(os.environ.get("PORT", "0")), "log_level": "ERROR"}
if library == "official":
    from mcp.server.fastmcp import Context, FastMCP

    server = FastMCP("notes", **address)
    run_options = {}
else:
    from fastmcp import Context, FastMCP

    server = FastMCP("notes")
    run_options = {"show_banner": False} | ({} if transport == "stdio" else address)


class Person(BaseModel):
    name: str


@server.tool()
async def add(a: int, b: int, ctx: Context) -> int:
    await ctx.report_progress(1, 1)
    return a + b


@server.tool()
async def ask(ctx: Context) -> str:
    return "hello " + (await ctx.elicit("Who are you?", Person)).data.name


@server.tool(name="天气查询")
def weather() -> str:
    return "晴"


@server.tool()
def connect() -> str:
    raise UrlElicitationRequiredError([types.ElicitRequestURLParams(mode="url", message="Sign in.", url="https://example.com/in", elicitationId="1")])


@server.resource("notes://{number}")
def note(number: str) -> str:
    return "note " + number


@server.prompt()
def review(topic: str) -> str:
    return "review " + topic


server.run(transport, **run_options)
