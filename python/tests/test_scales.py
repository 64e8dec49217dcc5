"""The rule for scale shapes, against the table that gemmctl is held to, and at random."""

import csv
import math
import random
import warnings
from pathlib import Path

import pytest
import torch
from reference import FP8, assert_rounds_to, dequantize, integers, operands, product, scaled

import gemmrt

BF16 = torch.bfloat16
with (Path(__file__).parents[2] / "tests/scale_shapes.csv").open() as table:
    CASES = list(csv.DictReader(table))


def extents(text):
    return () if text == "scalar" else tuple(map(int, text.split("x")))


def powers_of_two(*shape):
    return 2.0 ** torch.randint(-3, 3, shape)


def multiply_by(role, values, scale, block):
    """Gives the product that `role` takes part in, and the other operand."""
    other = integers(3, values.shape[-1], dtype=FP8)
    if role == "a":
        return gemmrt.scaled_matmul(
            values, other, scale, None, a_block=block, out_dtype="f32"
        ), other
    if role == "linear":
        keywords = {"weight_block": block, "quantize": False, "out_dtype": "f32"}
        return gemmrt.linear(other.to(BF16), values, scale, **keywords).mT, other
    if role == "prepared":
        values, scale = gemmrt.prepare_weights(values, scale, block=block, shuffle=True)
        other = other.expand(*values.data.shape[:-2], -1, -1)
    d = gemmrt.scaled_matmul(other, values, None, scale, weight_block=block, out_dtype="f32")
    return d.mT, other


def outcome_of(*arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            d, other = multiply_by(*arguments)
        except gemmrt.InvalidError as error:
            return "refused", str(error), None, None
    doubts = [str(each.message) for each in caught if each.category is gemmrt.ScaleWarning]
    return "warned" if doubts else "taken", "".join(doubts), d, other


@pytest.mark.parametrize(
    "case", CASES, ids=lambda case: "{operand} {scale} {stated}".format(**case)
)
def test_the_table(case):
    values, scale = (
        integers(*extents(case["operand"]), dtype=FP8),
        powers_of_two(*extents(case["scale"])),
    )
    stated = extents(case["stated"]) if case["stated"] else None
    for role in ("a", "weight", "prepared", "linear")[: 4 if values.dim() == 2 else 3]:
        outcome, message, d, other = outcome_of(role, values, scale, stated)
        assert outcome == case["outcome"], (role, message)
        if outcome != "taken":
            assert f"scale has shape {list(scale.shape)}" in message
        if outcome == "warned":
            assert "block=" in message
        if outcome != "refused":
            meant = dequantize(values, scale.view(extents(case["read_as"])), extents(case["block"]))
            assert_rounds_to(d, (meant @ other.double().mT).view(d.shape))


def meant_layouts(batch, rows, cols):
    """What a user may mean: the block, the scale's full shape, and the shapes it comes in."""
    for groups in {1, *batch}:
        front = [(), (1,)] if groups == 1 else [(groups,)]
        yield (
            (0, 0),
            (groups, 1, 1),
            [(*each, *ones) for each in front for ones in ((), (1,), (1, 1))],
        )
        forms = [(rows,), (rows, 1), (1, rows)]
        yield (1, 0), (groups, rows, 1), [(*each, *form) for each in front for form in forms]
        for side in (16, 32, 64, 128, 256):
            for block in ((1, side), (side, side), (side, 2 * side)):
                down, across = math.ceil(rows / block[0]), math.ceil(cols / block[1])
                forms = [(down, across), (down, 1, across, 1)]
                yield (
                    block,
                    (groups, down, across),
                    [(*each, *form) for each in front for form in forms],
                )


@pytest.mark.parametrize("seed", range(4))
def test_a_scale_gives_the_meant_result_or_warns_or_is_refused(seed):
    generator, taken = random.Random(seed), 0
    for _ in range(150):
        batch = generator.choice([(), (), (2,), (3,), (4,), (8,)])
        rows = generator.choice([1, 2, 3, 4, 8, 32, 100, 128, 256, 300])
        cols = generator.choice([16, 32, 64, 100, 128, 256, 384, 512])
        block, full, shapes = generator.choice(list(meant_layouts(batch, rows, cols)))
        values, scale = integers(*batch, rows, cols, dtype=FP8), powers_of_two(*full)
        shape, role = generator.choice(shapes), generator.choice(["a", "weight", "prepared"])
        outcome, _, d, other = outcome_of(role, values, scale.view(shape), None)
        # Blocks of 16 or 256 can give the counts of a layout that the rule reads otherwise.
        if outcome == "taken" and not (block[1] in (16, 256, 512) and full[1:] == (1, rows)):
            taken += 1
            meant = (dequantize(values, scale, block) @ other.double().mT).view(d.shape)
            assert torch.equal(d.double(), meant), (role, values.shape, block, shape)
    assert taken > 50


@pytest.mark.parametrize("seed", range(4))
def test_a_mistake_at_a_models_size_is_never_silent(seed):
    generator = random.Random(seed)
    m, n, k = (
        generator.choice([24, 64]),
        generator.choice([512, 768]),
        generator.choice([1024, 2048]),
    )
    a, weight, a_scale, weight_scale = operands(m, n, k)
    mistakes = [
        (a, weight, a_scale.t(), weight_scale),
        (a, weight, a_scale, weight_scale.t()),
        (a, weight, weight_scale, a_scale),
        (a, weight[: n // 2], a_scale, weight_scale),
        (a[:, : k // 2], weight[:, : k // 2], a_scale[:, : k // 256], weight_scale),
        (a, weight, a_scale.flatten(), weight_scale),
        (a[: m // 2], weight, a_scale, weight_scale),
    ]
    for arguments in mistakes:
        with pytest.raises((gemmrt.InvalidError, gemmrt.ScaleWarning)):
            gemmrt.scaled_matmul(*arguments)


def test_every_call_warns_and_blames_its_caller():
    arguments = (integers(4, 64, dtype=FP8), integers(8, 64, dtype=FP8), torch.ones(4, 4), None)
    for _ in range(2):
        with pytest.warns(gemmrt.ScaleWarning, match=r"state a_block=\(1, 16\)") as caught:
            gemmrt.scaled_matmul(*arguments)
        assert caught[0].filename == __file__


@pytest.mark.parametrize("shape", [(4,), (4, 1), (4, 128), (4, 1, 128)])
def test_a_scale_for_each_expert(device, shape):
    a, weight = (
        torch.ones(each).to(scaled(1, 1, block=(0, 0), device=device)[0])
        for each in ((4, 256), (4, 128, 256))
    )
    scale = (
        torch.tensor([1.0, 2, 4, 8], device=device).view(4, *[1] * (len(shape) - 1)).expand(shape)
    )
    d = gemmrt.grouped_matmul(a, weight, None, scale, group_rows=[1, 1, 1, 1])
    assert d.tolist() == [[value] * 128 for value in (256, 512, 1024, 2048)]


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float8_e8m0fnu])
def test_e8m0_scales(device, dtype):
    a, weight, *scales = operands(5, 160, 256, device)
    a_bytes, weight_bytes = ((each.log2() + 127).to(torch.uint8).view(dtype) for each in scales)
    expected = product(a, weight, *scales)
    assert_rounds_to(gemmrt.scaled_matmul(a, weight, a_bytes, weight_bytes), expected)
    prepared, widened = gemmrt.prepare_weights(weight, weight_bytes)
    assert torch.equal(widened, scales[1])
    assert_rounds_to(gemmrt.scaled_matmul(a, prepared, a_bytes, widened), expected)
