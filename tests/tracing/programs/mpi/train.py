"""Each worker meets the others, and runs the task. Given `fail`, rank 1 fails the first attempt."""

import os
import subprocess
import sys

import torch.distributed as dist

attempt = os.environ["TORCHELASTIC_RESTART_COUNT"]
store, rank, size = next(dist.rendezvous("env://"))
# The store outlives an attempt.
dist.init_process_group("gloo", store=dist.PrefixStore(attempt, store), rank=rank, world_size=size)
subprocess.run(["../task", f"{attempt}-{rank}"], check=True)
dist.barrier()
dist.destroy_process_group()
sys.exit("fail" in sys.argv and (attempt, rank) == ("0", 1))
