import pytest
import torch
from reference import assert_rounds_to, integers, product, scaled

import gemmrt
from gemmrt import deep_gemm

UNTOUCHED = 4096.0
ROWS = [5, 0, 130, 1]
N, K = 144, 256


def int32(values, device):
    return torch.tensor(values, dtype=torch.int32, device=device)


def untouched(*shape, device):
    return torch.full(shape, UNTOUCHED, dtype=torch.bfloat16, device=device)


def contiguous_case(starts, device):
    a = scaled(400, K, block=(1, 128), device=device)
    weight = scaled(len(ROWS), N, K, block=(128, 128), device=device)
    every_group = product(a[0], weight[0], a[1], weight[1])
    expected = torch.full((400, N), UNTOUCHED, dtype=torch.float64)
    for group, (start, rows) in enumerate(zip(starts, ROWS, strict=True)):
        expected[start : start + rows] = every_group[group, start : start + rows]
    return a, weight, untouched(400, N, device=device), expected


def masked_case(device):
    a = scaled(len(ROWS), 136, K, block=(1, 128), device=device)
    weight = scaled(len(ROWS), N, K, block=(128, 128), device=device)
    expected = product(a[0], weight[0], a[1], weight[1])
    for group, rows in enumerate(ROWS):
        expected[group, rows:] = UNTOUCHED
    return a, weight, untouched(*expected.shape, device=device), expected


@pytest.mark.parametrize("starts", [None, [300, 0, 7, 399]])
def test_contiguous(device, starts):
    a, weight, out, expected = contiguous_case(starts or [0, 5, 5, 135], device)
    groups = {"group_rows": int32(ROWS, device), "group_starts": starts and int32(starts, device)}
    gemmrt.grouped_matmul(a[0], weight[0], a[1], weight[1], **groups, out=out)
    assert_rounds_to(out, expected)


@pytest.mark.parametrize(
    "counts",
    [
        lambda device: int32([5, -7, 130, 1], device),
        lambda device: [5, 0, 130, 1],
        lambda device: torch.tensor([5, -(2**32) + 9, 130, 1], device=device),
        lambda device: int32([5, 9, 0, 9, 130, 9, 1, 9], device)[::2],
    ],
    ids=["negative", "list", "int64", "strided"],
)
def test_counts_as_they_come(device, counts):
    a, weight, out, expected = contiguous_case([0, 5, 5, 135], device)
    gemmrt.grouped_matmul(a[0], weight[0], a[1], weight[1], group_rows=counts(device), out=out)
    assert_rounds_to(out, expected)


def test_huge_counts_do_not_wrap(device):
    a, weight = integers(6, 32, dtype=torch.bfloat16), integers(4, 16, 32, dtype=torch.bfloat16)
    rows = int32([2**31 - 1, 2**31 - 1, 2, 3], device)
    d = gemmrt.grouped_matmul(a.to(device), weight.to(device), group_rows=rows)
    assert_rounds_to(d, a.double() @ weight[0].double().T)


def test_masked(device):
    a, weight, out, expected = masked_case(device)
    rows = int32(ROWS, device)
    gemmrt.grouped_matmul(
        a[0], weight[0], a[1], weight[1], group_rows=rows, expected_rows=34, out=out
    )
    assert_rounds_to(out, expected)


def test_bf16_with_a_bias_for_each_group(device):
    a, weight, bias = (
        integers(*shape, dtype=torch.bfloat16, device=device)
        for shape in ((9, 64), (2, 32, 64), (2, 32))
    )
    d = gemmrt.grouped_matmul(a, weight, group_rows=int32([4, 5], device), bias=bias)
    every_group = a.double() @ weight.double().mT + bias[:, None]
    assert_rounds_to(d, torch.cat([every_group[0, :4], every_group[1, 4:]]))


@pytest.mark.usefixtures("finding_runs")
@pytest.mark.parametrize(
    ("starts", "dtype"), [([0, 128, 128, 384], torch.int32), ([300, 0, 7, 399], torch.int16)]
)
def test_deep_gemm_contiguous(device, starts, dtype):
    a, weight, out, expected = contiguous_case(starts, device)
    indices = torch.full((400,), -1, dtype=dtype, device=device)
    for group, (start, rows) in enumerate(zip(starts, ROWS, strict=True)):
        indices[start : start + rows] = group
    deep_gemm.m_grouped_fp8_gemm_nt_contiguous(a, weight, out, indices)
    assert_rounds_to(out, expected)


@pytest.mark.parametrize(
    ("m", "longest_run", "skew"), [(0, 1, 0), (300, 1, 1), (4096, 100, 0), (80001, 3000, 3)]
)
def test_deep_gemm_contiguous_with_an_expert_in_many_runs(device, m, longest_run, skew):
    lengths = torch.randint(1, longest_run + 1, (4 * m // longest_run + 4,))
    indices = (
        torch.randint(-1, 4, lengths.shape)
        .repeat_interleave(lengths)
        .int()
        .to(device)[skew : skew + m]
    )
    a, weight = (
        scaled(m, 128, block=(1, 128), device=device),
        scaled(3, 16, 128, block=(128, 128), device=device),
    )
    out = untouched(m, 16, device=device)
    deep_gemm.m_grouped_fp8_gemm_nt_contiguous(a, weight, out, indices)
    every_group = product(a[0], weight[0], a[1], weight[1])
    with_padding = torch.cat([every_group, torch.full((1, m, 16), UNTOUCHED)])
    assert_rounds_to(out, with_padding[indices.cpu(), torch.arange(m)])


@pytest.mark.usefixtures("finding_runs")
def test_deep_gemm_contiguous_needs_an_index_for_each_row(device):
    a, weight, out, _ = contiguous_case([0, 5, 5, 135], device)
    with pytest.raises(gemmrt.InvalidError, match=r"grouped_layout has shape \[3\]; .* \[400\]"):
        deep_gemm.m_grouped_fp8_gemm_nt_contiguous(a, weight, out, int32([0, 0, 1], device))


@pytest.fixture
def _deep_gemm_defaults():
    yield
    deep_gemm.set_mk_alignment_for_contiguous_layout(128)
    deep_gemm.set_num_sms(0)


@pytest.mark.usefixtures("_deep_gemm_defaults")
@pytest.mark.parametrize(
    ("alignment", "starts"),
    [(128, [0, 128, 128, 384]), (64, [0, 64, 64, 256]), (96, [0, 96, 96, 288])],
)
def test_deep_gemm_contiguous_by_group_ends(device, alignment, starts):
    deep_gemm.set_mk_alignment_for_contiguous_layout(alignment)
    assert deep_gemm.get_mk_alignment_for_contiguous_layout() == alignment
    a, weight, out, expected = contiguous_case(starts, device)
    ends = int32(starts, device) + int32(ROWS, device)
    deep_gemm.m_grouped_fp8_gemm_nt_contiguous(a, weight, out, ends, use_psum_layout=True)
    assert_rounds_to(out, expected)


@pytest.mark.usefixtures("_deep_gemm_defaults")
def test_deep_gemm_masked_within_a_count_of_sms(device, plans):
    assert deep_gemm.get_num_sms() == gemmrt.devices()[0].compute_units
    deep_gemm.set_num_sms(1)
    assert deep_gemm.get_num_sms() == 1
    a, weight, out, expected = masked_case(device)
    deep_gemm.fp8_m_grouped_gemm_nt_masked(a, weight, out, int32(ROWS, device), 34)
    assert_rounds_to(out, expected)
    assert [options.compute_units for _, options in plans] == [1]


def test_graph_replay_reads_new_counts(cuda):
    a, weight, out, expected = masked_case(cuda)
    rows = int32([0] * len(ROWS), cuda)
    deep_gemm.m_grouped_fp8_gemm_nt_masked(a, weight, out, rows, 1)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        deep_gemm.m_grouped_fp8_gemm_nt_masked(a, weight, out, rows, 34)
    rows.copy_(int32(ROWS, cuda))
    graph.replay()
    assert_rounds_to(out, expected)


def test_graph_replay_reads_new_indices(cuda):
    a, weight, out, expected = contiguous_case([0, 5, 5, 135], cuda)
    indices = int32([-1] * len(out), cuda)
    deep_gemm.m_grouped_fp8_gemm_nt_contiguous(a, weight, out, indices)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        deep_gemm.m_grouped_fp8_gemm_nt_contiguous(a, weight, out, indices)
    indices[: sum(ROWS)] = torch.repeat_interleave(torch.tensor(ROWS))
    graph.replay()
    assert_rounds_to(out, expected)
