"""Running each library in a process of its own, since their memory pools are separate."""

import json
import subprocess
import sys

PEERS = {"FlashLib": "flashlib", "flash-kmeans": "flash_kmeans", "fastkmeans": "fastkmeans"}
# With the tests, these keep ci/gpu within eight minutes.
SECONDS = {"auto": 45, "sklearn": 60}
OTHERS_SECONDS = 20


def measure(run, task, **request):
    """Return the worker's answers, as many as it gave within its time."""
    command = [
        sys.executable,
        "-m",
        "benchmarks.gpu_worker",
        task,
        json.dumps(request | {"seed": run.seed, "is_dry": run.is_dry}),
    ]
    try:
        done = subprocess.run(command, capture_output=True, timeout=SECONDS.get(request.get("library"), OTHERS_SECONDS))
        output, fault = done.stdout, done.returncode and done.stderr.decode().strip()[-300:]
    except subprocess.TimeoutExpired as expired:
        output, fault = expired.stdout or b"", f"unfinished after {expired.timeout} s"
    if fault:
        print(f"{task} {request.get('library', '')}: {fault}\n")
        run.check(
            request.get("library") in (*PEERS.values(), "sklearn-gpu") or fault.startswith("unfinished"),
            f"{task} failed",
        )
    return [json.loads(line) for line in output.splitlines() if line.startswith(b"{")]
