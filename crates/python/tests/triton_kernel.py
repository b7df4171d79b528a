# mypy: ignore-errors
"""A matrix product for Triton to compile. Its source is Triton's language, which has other types than Python's."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def product(a, b, out, steps, SIDE: tl.constexpr):
    rows, inner = tl.arange(0, SIDE), tl.arange(0, 16)
    total = tl.zeros((SIDE, SIDE), dtype=tl.float32)
    for step in range(steps):
        left = tl.load(a + step * SIDE * 16 + rows[:, None] * 16 + inner[None, :])
        right = tl.load(b + step * SIDE * 16 + inner[:, None] * SIDE + rows[None, :])
        total += tl.dot(left, right)
    tl.store(out + rows[:, None] * SIDE + rows[None, :], total)


def compile_for_gfx942(side: int, warps: int) -> triton.compiler.CompiledKernel:
    signature = {"a": "*fp16", "b": "*fp16", "out": "*fp32", "steps": "i32", "SIDE": "constexpr"}
    source = ASTSource(product, signature, {"SIDE": side})
    return triton.compile(source, target=GPUTarget("hip", "gfx942", 64), options={"num_warps": warps})
