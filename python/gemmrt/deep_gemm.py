"""DeepGEMM's fp8 entry points on gemmrt: `from gemmrt import deep_gemm`.

Each operand is a pair of values and scales, and the scales may have any strides. Arguments that
steer DeepGEMM's compiler or its Blackwell kernels are accepted and have no effect.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from ._errors import InvalidError
from .torch import grouped_matmul, scaled_matmul

__all__ = ["fp8_gemm_nt", "m_grouped_fp8_gemm_nt_contiguous", "m_grouped_fp8_gemm_nt_masked"]

_PSUM_ALIGNMENT = 128


def _blocks(
    recipe: Sequence[int] | None, recipe_a: Sequence[int] | None, recipe_b: Sequence[int] | None
) -> tuple[Sequence[int], Sequence[int]]:
    block_m, block_n, block_k = recipe or (1, 128, 128)
    return recipe_a or (block_m, block_k), recipe_b or (block_n, block_k)


def _extents_from_indices(indices: Tensor, groups: int) -> tuple[Tensor, Tensor]:
    """Finds each group's run of rows, without waiting for the device."""
    ended = torch.nn.functional.pad(indices, (0, 1), value=-1)
    member = ended == torch.arange(groups, dtype=indices.dtype, device=indices.device)[:, None]
    first = member.max(1).indices
    present, last = (member[:, :-1] > member[:, 1:]).max(1)
    return first.int(), (last - first + present).int()


def _extents_from_ends(ends: Tensor) -> tuple[Tensor, Tensor]:
    previous_ends = torch.nn.functional.pad(ends[:-1], (1, 0))
    starts = (previous_ends + (_PSUM_ALIGNMENT - 1)) & -_PSUM_ALIGNMENT
    return starts, ends - starts


def fp8_gemm_nt(
    a: tuple[Tensor, Tensor],
    b: tuple[Tensor, Tensor],
    d: Tensor,
    c: Tensor | None = None,
    recipe: Sequence[int] | None = None,
    recipe_a: Sequence[int] | None = None,
    recipe_b: Sequence[int] | None = None,
    compiled_dims: str = "nk",
    disable_ue8m0_cast: bool = False,
) -> None:
    """d[M, N] = a[M, K] @ b[N, K].T + c."""
    a_block, b_block = _blocks(recipe, recipe_a, recipe_b)
    scaled_matmul(a[0], b[0], a[1], b[1], a_block=a_block, weight_block=b_block, c=c, out=d)


def m_grouped_fp8_gemm_nt_contiguous(
    a: tuple[Tensor, Tensor],
    b: tuple[Tensor, Tensor],
    d: Tensor,
    grouped_layout: Tensor,
    recipe: Sequence[int] | None = None,
    recipe_a: Sequence[int] | None = None,
    recipe_b: Sequence[int] | None = None,
    compiled_dims: str = "nk",
    disable_ue8m0_cast: bool = False,
    use_psum_layout: bool = False,
    ensure_zero_padding: bool = True,
    expected_m_for_psum_layout: int | None = None,
) -> None:
    """d[M, N] = a[M, K] @ b[G, N, K].mT, where `grouped_layout` gives each row's group, or -1.

    The rows of a group are one run, of any length. With `use_psum_layout`, `grouped_layout` is
    each group's end instead, and the next group starts at the next multiple of 128.
    """
    if use_psum_layout:
        starts, rows = _extents_from_ends(grouped_layout)
    elif grouped_layout.shape != a[0].shape[:1]:
        raise InvalidError(
            f"grouped_layout has shape {list(grouped_layout.shape)}; it needs [{a[0].shape[0]}]"
        )
    elif a[0].shape[0] == 0:
        return
    else:
        starts, rows = _extents_from_indices(grouped_layout, b[0].shape[0])
    a_block, b_block = _blocks(recipe, recipe_a, recipe_b)
    grouped_matmul(
        a[0],
        b[0],
        a[1],
        b[1],
        group_rows=rows,
        group_starts=starts,
        expected_rows=expected_m_for_psum_layout or 0,
        a_block=a_block,
        weight_block=b_block,
        out=d,
    )


def m_grouped_fp8_gemm_nt_masked(
    a: tuple[Tensor, Tensor],
    b: tuple[Tensor, Tensor],
    d: Tensor,
    masked_m: Tensor,
    expected_m: int,
    recipe: Sequence[int] | None = None,
    recipe_a: Sequence[int] | None = None,
    recipe_b: Sequence[int] | None = None,
    compiled_dims: str = "nk",
    disable_ue8m0_cast: bool = False,
) -> None:
    """d[G, M, N] = a[G, M, K] @ b[G, N, K].mT, for the first masked_m[g] rows of each group."""
    a_block, b_block = _blocks(recipe, recipe_a, recipe_b)
    grouped_matmul(
        a[0],
        b[0],
        a[1],
        b[1],
        group_rows=masked_m,
        expected_rows=expected_m,
        a_block=a_block,
        weight_block=b_block,
        out=d,
    )
