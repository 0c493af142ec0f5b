"""Runs the official SDK's client and FastMCP's against the examples, whose addresses are in the environment."""

import os
import unittest
from contextlib import asynccontextmanager

import fastmcp
from fastmcp.exceptions import ToolError
from mcp import ClientSession, McpError, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


def url(name: str) -> str:
    return f"http://{os.environ[name]}/mcp"


async def elicit(_context: object, _params: object) -> types.ElicitResult:
    return types.ElicitResult(action="accept", content={"name": "guest", "color": "green"})


async def sample(_context: object, _params: object) -> types.CreateMessageResult:
    return types.CreateMessageResult(role="assistant", model="m", content=types.TextContent(type="text", text="hello"))


async def list_roots(_context: object) -> types.ListRootsResult:
    return types.ListRootsResult(roots=[types.Root(uri="file:///project")])


@asynccontextmanager
async def connect(transport):
    async with transport as (read, write, *_):
        async with ClientSession(read, write, elicitation_callback=elicit, sampling_callback=sample, list_roots_callback=list_roots) as session:
            await session.initialize()
            yield session


class OfficialSDK(unittest.IsolatedAsyncioTestCase):
    async def use_everything(self, transport) -> None:
        progress: list[float] = []

        async def note(done: float, *_: object) -> None:
            progress.append(done)

        async with connect(transport) as session:
            await session.call_tool("test_tool_with_progress", {}, progress_callback=note)
            self.assertEqual(progress, [0, 50, 100])
            answered = await session.call_tool("test_input_required_result_multiple_inputs", {})
            self.assertEqual(answered.content[0].text, "guest; LLM response: hello; Roots: file:///project")
            self.assertIn('"id":"7"', (await session.read_resource("test://template/7/data")).contents[0].text)
            self.assertEqual((await session.get_prompt("test_prompt_with_image")).messages[0].content.type, "image")
            with self.assertRaises(McpError) as missing:
                await session.read_resource("test://nothing")
            self.assertEqual(missing.exception.error.code, -32002)

    async def test_streamable_http(self) -> None:
        await self.use_everything(streamable_http_client(url("EVERYTHING")))

    async def test_http_sse(self) -> None:
        await self.use_everything(sse_client(url("EVERYTHING")))

    async def test_stdio(self) -> None:
        await self.use_everything(stdio_client(StdioServerParameters(command=os.environ["EVERYTHING_BINARY"], args=["-stdio"])))


class FastMCP(unittest.IsolatedAsyncioTestCase):
    async def test_petstore(self) -> None:
        async with fastmcp.Client(url("PETSTORE")) as client:
            self.assertIn("createPet", [tool.name for tool in await client.list_tools()])
            pet = (await client.call_tool("createPet", {"body": {"name": "Mochi", "species": "cat"}})).structured_content
            updated = await client.call_tool("updatePet", {"id": pet["id"], "body": {"status": "sold"}})
            self.assertEqual(updated.structured_content["status"], "sold")
            await client.call_tool("deletePet", {"id": pet["id"]})
            with self.assertRaisesRegex(ToolError, "404"):
                await client.call_tool("getPet", {"id": pet["id"]})

    async def test_questions(self) -> None:
        async def answer(*_: object) -> dict[str, str]:
            return {"name": "guest", "color": "green"}

        async with fastmcp.Client(url("EVERYTHING"), elicitation_handler=answer) as client:
            result = await client.call_tool("test_input_required_result_multi_round", {})
            self.assertEqual(result.content[0].text, "guest likes green")


unittest.main()
