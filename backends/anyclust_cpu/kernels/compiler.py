"""Compiling a kernel with Numba into machine code that runs without Numba."""

import importlib
from typing import Any, get_type_hints

import llvmlite.binding as llvm
from numba import types

from anyclust_cpu.kernels.language import Constants, RecordType

# `task` runs one task, and `all` the first `total`.
# `drain` claims tasks from a queue of (next, finished, total) until it is empty
# or `quota` are done, waits a little for other threads, and returns how many are unfinished.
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

define i64 @{name}_drain(ptr %job, ptr %queue, ptr %scratch, i64 %quota, i64 %patience) {{
start:
  %finished = getelementptr i64, ptr %queue, i64 1
  %total.place = getelementptr i64, ptr %queue, i64 2
  %total = load i64, ptr %total.place
  br label %claim
claim:
  %allowed = phi i64 [%quota, %start], [%allowed.next, %work]
  %task = atomicrmw add ptr %queue, i64 1 monotonic
  %exists = icmp slt i64 %task, %total
  br i1 %exists, label %work, label %wait
work:
  call void @{name}_task(ptr %job, i64 %task, ptr %scratch)
  atomicrmw add ptr %finished, i64 1 release
  %allowed.next = sub i64 %allowed, 1
  %spent = icmp eq i64 %allowed.next, 0
  br i1 %spent, label %wait, label %claim
wait:
  %looks = phi i64 [%patience, %claim], [0, %work], [%looks.next, %wait]
  %done = load atomic i64, ptr %finished acquire, align 8
  %left = sub i64 %total, %done
  %looks.next = sub i64 %looks, 1
  %least = call i64 @llvm.smin.i64(i64 %left, i64 %looks)
  %over = icmp sle i64 %least, 0
  br i1 %over, label %end, label %wait
end:
  ret i64 %left
}}

declare i64 @llvm.smin.i64(i64, i64)
"""


def build_module(kernel: str, constants: Constants, name: str, machine: Any) -> Any:
    """Return the optimised LLVM module of `kernel`, a dotted name within this package."""
    module_name, function_name = kernel.split(".")
    dispatcher = getattr(importlib.import_module(f"{__package__}.{module_name}"), function_name)
    record = next(iter(get_type_hints(dispatcher.py_func).values()))
    signature = (RecordType(record, constants), types.int64, types.CPointer(types.uint8))
    dispatcher.compile(signature)
    symbol = dispatcher.overloads[signature].fndesc.mangled_name
    context = llvm.create_context()
    module = llvm.parse_assembly(dispatcher.inspect_llvm(signature), context)
    entry_points = llvm.parse_assembly(_ENTRY_POINTS.format(kernel=symbol, name=name), context)
    entry_points.triple, entry_points.data_layout = module.triple, module.data_layout
    module.link_in(entry_points)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and not value.name.startswith(name):
            value.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1))
    passes.getModulePassManager().run(module, passes)
    return module
