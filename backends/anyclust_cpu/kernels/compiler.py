"""Compiling a kernel with Numba into machine code that runs without Numba."""

import importlib
import inspect
from typing import Any, get_type_hints

import llvmlite.binding as llvm
from numba import types

from anyclust_cpu.kernels.language import Constants, RecordType, translate

# With the C calling convention: `task` runs one task, and `all` the first `total`.
_ENTRY_POINTS = """
declare i32 @"{kernel}"(ptr, ptr, ptr, i64, ptr)

define void @{name}_task(ptr %job, i64 %task, ptr %scratch) noinline {{
  %unused = alloca [2 x ptr]
  call i32 @"{kernel}"(ptr %unused, ptr %unused, ptr %job, i64 %task, ptr %scratch)
  ret void
}}

define void @{name}_all(ptr %job, i64 %total, ptr %scratch) {{
start:
  br label %work
work:
  %task = phi i64 [0, %start], [%next, %work]
  call void @{name}_task(ptr %job, i64 %task, ptr %scratch)
  %next = add i64 %task, 1
  %more = icmp slt i64 %next, %total
  br i1 %more, label %work, label %end
end:
  ret void
}}
"""


def build_module(kernel: str, constants: Constants, name: str, machine: Any) -> Any:
    """Return the optimised LLVM module of `kernel`, a dotted name within this package."""
    module_name, function_name = kernel.split(".")
    function = inspect.unwrap(getattr(importlib.import_module(f"{__package__}.{module_name}"), function_name))
    record = get_type_hints(function)[function.__code__.co_varnames[0]]
    result = translate(function, (RecordType(record, constants), types.int64, types.CPointer(types.uint8)))
    symbol = result.fndesc.mangled_name
    module = llvm.parse_assembly(result.library.get_llvm_str())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    entry_points = llvm.parse_assembly(_ENTRY_POINTS.format(kernel=symbol, name=name))
    entry_points.triple, entry_points.data_layout = module.triple, module.data_layout
    module.link_in(entry_points)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and not value.name.startswith(name):
            value.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    # The vectors are explicit already, and most loops are too short to repay unrolling.
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_interleaving = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return module
