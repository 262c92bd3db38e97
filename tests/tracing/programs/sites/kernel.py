"""Runs its arguments as the cells of a Jupyter kernel, and prints what they print."""

import sys

from jupyter_client.manager import KernelManager

manager = KernelManager(transport="ipc", ip="kernel")
manager.start_kernel(extra_arguments=["--HistoryManager.enabled=False"])
client = manager.client()
client.start_channels()
client.wait_for_ready(timeout=170)
for cell in sys.argv[1:]:
    reply = client.execute_interactive(cell)["content"]
    assert reply["status"] == "ok", reply
manager.shutdown_kernel()
