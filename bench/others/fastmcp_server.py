"""Serves the API at the given URL with FastMCP, for bench -others."""

import os
import socket
import sys
import threading
import time

import httpx
import uvicorn
from fastmcp import FastMCP


def report_cpu() -> None:
    for _ in sys.stdin:
        print(time.process_time_ns(), 0, 0, flush=True)
    os._exit(0)


base_url = sys.argv[1]
document = httpx.get(base_url + "/openapi.json", trust_env=False).json()
server = FastMCP.from_openapi(document, client=httpx.AsyncClient(base_url=base_url, trust_env=False))
# asyncio turns Nagle's algorithm off only for a socket that names its protocol.
listener = socket.socket(proto=socket.IPPROTO_TCP)
listener.bind(("127.0.0.1", 0))
listener.listen()
print(f"127.0.0.1:{listener.getsockname()[1]}", flush=True)
threading.Thread(target=report_cpu).start()
config = uvicorn.Config(server.http_app(json_response=True), log_level="error", timeout_keep_alive=600)
uvicorn.Server(config).run(sockets=[listener])
