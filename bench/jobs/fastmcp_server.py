"""Serves an OpenAPI 3 document with FastMCP: DOCUMENT BASE_URL, with PORT and TOKEN in the environment."""

import json
import os
import sys

import httpx
from fastmcp import FastMCP

document, base_url = sys.argv[1:]
token = os.environ.get("TOKEN")
headers = {"Authorization": f"Bearer {token}"} if token else {}
client = httpx.AsyncClient(base_url=base_url, headers=headers, timeout=120, trust_env=False)
with open(document, encoding="utf-8") as file:
    # Gitea sends null where its document has an object, which would fail most calls.
    server = FastMCP.from_openapi(json.load(file), client=client, validate_output=False)
server.run(transport="http", host="127.0.0.1", port=int(os.environ["PORT"]), show_banner=False, log_level="error")
