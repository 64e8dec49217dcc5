"""DeepGEMM's fp8 entry points on gemmrt: `from gemmrt import deep_gemm`.

Each operand is a pair of values and scales, and the scales may have any strides. Arguments that
steer DeepGEMM's compiler or its Blackwell kernels are accepted and have no effect.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling

from . import _abi
from ._errors import InvalidError
from ._layouts import dtype_name
from ._runtime import PlanOptions, devices, gemm_features
from .torch import grouped_matmul, scaled_matmul
from .torch._formats import constant_when_compiled, device_of

__all__ = [
    "fp8_gemm_nt",
    "fp8_m_grouped_gemm_nt_masked",
    "get_mk_alignment_for_contiguous_layout",
    "get_num_sms",
    "get_theoretical_mk_alignment_for_contiguous_layout",
    "m_grouped_fp8_gemm_nt_contiguous",
    "m_grouped_fp8_gemm_nt_masked",
    "set_mk_alignment_for_contiguous_layout",
    "set_num_sms",
]

_DEFAULT_ALIGNMENT = 128


class _Process:
    """What DeepGEMM lets a program set for all its later calls."""

    alignment = _DEFAULT_ALIGNMENT
    compute_units = 0


def get_num_sms() -> int:
    """The count that was set, or else that of the best device."""
    return _Process.compute_units or devices()[0].compute_units


def set_num_sms(new_num_sms: int) -> None:
    """This module's later calls use no more compute units than these; 0 is all."""
    if new_num_sms < 0:
        raise InvalidError(f"the count of SMs is {new_num_sms}; it needs to be 0 or more")
    _Process.compute_units = new_num_sms


def get_mk_alignment_for_contiguous_layout() -> int:
    return _Process.alignment


def set_mk_alignment_for_contiguous_layout(new_value: int) -> None:
    """With `use_psum_layout`, each group starts at a multiple of this."""
    if new_value < 1:
        raise InvalidError(f"the alignment is {new_value}; it needs to be 1 or more")
    _Process.alignment = new_value


def get_theoretical_mk_alignment_for_contiguous_layout(expected_m: int | None = None) -> int:
    return _DEFAULT_ALIGNMENT


def _keywords(
    recipe: Sequence[int] | None, recipe_a: Sequence[int] | None, recipe_b: Sequence[int] | None
) -> dict[str, Any]:
    block_m, block_n, block_k = recipe or (1, 128, 128)
    return {
        "a_block": recipe_a or (block_m, block_k),
        "weight_block": recipe_b or (block_n, block_k),
        "options": PlanOptions(compute_units=_Process.compute_units),
    }


@constant_when_compiled
def _finds_runs_itself(device: torch.device, dtype: torch.dtype) -> bool:
    """False for a plugin of release 0.1."""
    if device.type == "meta":
        return True
    return bool(gemm_features(device_of(device), dtype_name(dtype)) & _abi.FEATURE_GROUP_OF_ROW)


def _check_one_for_each_row(indices: Tensor, rows: int) -> None:
    if is_compiling() and indices.dim() == 1:
        torch._check(indices.shape[0] == rows)  # both may depend on data
    elif indices.shape != (rows,):
        raise InvalidError(f"grouped_layout has shape {list(indices.shape)}; it needs [{rows}]")


def _extents_from_indices(indices: Tensor, groups: int) -> tuple[Tensor, Tensor]:
    """Finds each group's first run of rows, without waiting for the device."""
    # With two, there is a pair of neighbours to compare even if there are no rows.
    ended = torch.nn.functional.pad(indices, (0, 2), value=-1)
    member = ended == torch.arange(groups, dtype=indices.dtype, device=indices.device)[:, None]
    first = member.max(1).indices
    present, last = (member[:, :-1] > member[:, 1:]).max(1)
    return first.int(), (last - first + present).int()


def _extents_from_ends(ends: Tensor) -> tuple[Tensor, Tensor]:
    alignment = _Process.alignment
    rounded_up = torch.nn.functional.pad(ends[:-1], (1, 0)) + (alignment - 1)
    is_power_of_two = alignment & (alignment - 1) == 0  # which saves a launch
    starts = rounded_up & -alignment if is_power_of_two else rounded_up // alignment * alignment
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
    scaled_matmul(a[0], b[0], a[1], b[1], c=c, out=d, **_keywords(recipe, recipe_a, recipe_b))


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

    Runs of rows may have any length; docs/python.md says where a group may have several. With
    `use_psum_layout`, `grouped_layout` is each group's end instead, and the next group starts at
    the next multiple of the alignment.
    """
    starts = rows = group_of_row = None
    if use_psum_layout:
        starts, rows = _extents_from_ends(grouped_layout)
    else:
        _check_one_for_each_row(grouped_layout, a[0].shape[0])
        if _finds_runs_itself(a[0].device, a[0].dtype):
            is_narrow = grouped_layout.element_size() < 4
            group_of_row = grouped_layout.int() if is_narrow else grouped_layout
        else:
            starts, rows = _extents_from_indices(grouped_layout, b[0].shape[0])
    grouped_matmul(
        a[0],
        b[0],
        a[1],
        b[1],
        group_rows=rows,
        group_starts=starts,
        group_of_row=group_of_row,
        expected_rows=expected_m_for_psum_layout or 0,
        out=d,
        **_keywords(recipe, recipe_a, recipe_b),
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
    grouped_matmul(
        a[0],
        b[0],
        a[1],
        b[1],
        group_rows=masked_m,
        expected_rows=expected_m,
        out=d,
        **_keywords(recipe, recipe_a, recipe_b),
    )


fp8_m_grouped_gemm_nt_masked = m_grouped_fp8_gemm_nt_masked
