"""Compile every tile shape of every CUDA kernel for one architecture, and print what came out as JSON.

It runs in a process of its own, because Triton cannot both interpret and compile in one.
"""

import itertools
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import triton
from interpreter import HostDevice, standing_in

from anyclust.core.arrays import result_dtype
from anyclust.core.block import Block
from anyclust.core.gaussians import DIAGONAL, NO_PRODUCTS, Gaussians
from anyclust_cuda import centres, mixture
from anyclust_cuda.compiler import Fixed, build, count_parameters, parameters

WIDTHS = (3, 32, 48, 128, 200)
# Each tile shape is compiled for the next of these in turn, starting at another for each architecture.
STORAGE = [
    lambda X: Block(X.astype(np.float16)),
    lambda X: Block(X, weights=X[:, 0], scales=X[:, 0]),
    lambda X: Block(X.astype(np.float32)),
    lambda X: Block(np.asfortranarray(X.astype(np.uint8)), weights=X[:, 0]),
    lambda X: Block(X),
]


def launches(architecture, turn):
    with standing_in(HostDevice(architecture)) as device, np.errstate(all="ignore"):
        for width, store in zip(WIDTHS, itertools.islice(itertools.cycle(STORAGE), turn, None), strict=False):
            block = store(np.ones((256, width)))
            for count in (8, 64, 100):
                points, reach = np.ones((count, width)), np.ones(256)
                centres.nearest(block, points)
                centres.lloyd(block, points)
                centres.gains(block, points, centres.shorten(block, points, reach))
            model = Gaussians(points, points, points[:, 0], result_dtype(block.values))
            mixture.gaussian(block, model, DIAGONAL if width != 32 else NO_PRODUCTS, False)
            mixture.log_densities(block, model, model.real if width != 32 else None)
    return dict(device.launched)


def stack_bytes(compiled):
    """A kernel has a stack only when it spills registers."""
    with tempfile.TemporaryDirectory() as folder:
        (cubin := Path(folder, "kernel.cubin")).write_bytes(compiled.asm["cubin"])
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin], text=True)
    return int(re.search(r"STACK:(\d+)", usage)[1])


def describe(variant, arguments, architecture):
    compiled = build(variant, architecture)
    named = zip(variant.kernel.arg_names, variant.kinds, strict=True)
    declared = re.findall(r"\.param \.\w(\d+)", compiled.asm["ptx"].partition(".entry ")[2].partition(")")[0])
    passed = [8 * value.itemsize for value in parameters(arguments)]
    return {
        "kernel": variant.kernel.__name__,
        "constants": {name: str(kind.value) for name, kind in named if isinstance(kind, Fixed)},
        "shared": compiled.metadata.shared,
        "stack": stack_bytes(compiled),
        "scratch": compiled.metadata.global_scratch_size + compiled.metadata.profile_scratch_size,
        "tensor cores": bool(re.search(r"mma\S*\.f16", compiled.asm["ptx"])),
        "float atomics": bool(re.search(r"(atom|red)\.\S*\.f\d\d", compiled.asm["ptx"])),
        "declared": list(map(int, declared)),
        "passed": passed + [64] * (count_parameters(compiled) - len(passed)),
        "appended": count_parameters(compiled) - len(passed),
    }


if __name__ == "__main__":
    architecture, turn = map(int, sys.argv[1:])
    for variant, arguments in launches(architecture, turn).items():
        print(json.dumps(describe(variant, arguments, architecture)), flush=True)
