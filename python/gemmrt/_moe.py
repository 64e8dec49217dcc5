"""The moe operation: from the router's choices to the experts' combined output."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _abi
from ._errors import InvalidError
from ._frameworks import Tensor
from ._groups import check_indices, is_int32_array
from ._layouts import (
    FP8_DTYPES,
    Block,
    Layout,
    as_block,
    as_rows,
    describe_bias,
    describe_rows,
    dtype_name,
    product_dtype,
)
from ._linear import activation_flags
from ._operation import Detour, Operation, Result
from ._runtime import DEFAULT_OPTIONS, PlanOptions
from ._scales import describe_scale
from ._weights import (
    Form,
    Weight,
    check_not_packed,
    check_weight_shape,
    describe_weight,
    describe_weight_scale,
    unpack,
    weight_shape,
)


class MoeOperands(NamedTuple):
    x: Any
    w13: Any
    w2: Any
    w13_bias: Any = None
    w2_bias: Any = None
    topk_ids: Any = None
    topk_weights: Any = None
    out: Any = None
    x_scale: Any = None
    w13_scale: Any = None
    w2_scale: Any = None
    expert_map: Any = None


class MoeSettings(NamedTuple):
    w13_form: Form
    w2_form: Form
    w13_block: Block | None
    w2_block: Block | None
    x_block: Block | None
    activation: str
    alpha: float
    beta: float
    limit: float
    interleaved: bool
    quantize: bool
    max_value: float
    pow2_scale: bool
    dtype: Any
    device: str | None
    options: PlanOptions


def _describe_expert_scale(
    scale: Layout | None,
    weight: Layout,
    form: Form,
    block: Block | None,
    halves: bool,
    doubts: list[str],
) -> _abi.Scale:
    """Here a first axis of E is always the experts', and two scales are those of gate and up."""
    experts, rows, cols = weight_shape(weight.shape, form)
    if scale and weight.dtype in FP8_DTYPES and scale.shape[:1] == (experts,):
        rest = scale.shape[1:]
        if halves and block is None and (rest == (2,) or (rest == (2, 1) and cols > 128)):
            block = (rows // 2, 0)
        if rest in ((), (1,), (rows,)) or (halves and rest == (2,)):
            scale = scale._replace(
                shape=(*scale.shape, 1, 1)[:3], strides=(*scale.strides, 0, 0)[:3]
            )
        elif len(rest) == 1 and experts > 1 and block is None:
            raise InvalidError(
                f"{scale}; it needs [{experts}], [{experts}, {rows}] or "
                f"[{experts}, row blocks, K blocks]"
            )
    return describe_weight_scale(scale, weight, form, experts, block, doubts)


def _scale_by_token(scale: Layout | None, x: Layout) -> Layout | None:
    """Scales that have the leading axes of x, with those as one; None if they are uneven."""
    leading = x.shape[:-1]
    if scale is None or len(leading) < 2 or leading not in (scale.shape, scale.shape[:-1]):
        return scale
    if scale.shape == leading:
        scale = scale._replace(shape=(*leading, 1), strides=(*scale.strides, 0))
    return as_rows(scale)


class _Moe(Operation):
    name = "moe"
    Operands, Settings = MoeOperands, MoeSettings
    required = ("x", "w13", "w2", "topk_ids", "topk_weights")
    outputs, matrices = ("out",), ("x", "w13", "w2", "out")

    def results(self, operands: MoeOperands, settings: MoeSettings) -> list[Result]:
        x, w13, w2, ids = (each.shape for each in (*operands[:3], operands.topk_ids))
        check_not_packed("w13", dtype_name(operands.w13.dtype), settings.w13_form)
        check_not_packed("w2", dtype_name(operands.w2.dtype), settings.w2_form)
        if len(x) == 0 or len(w13) != 3 or len(w2) != 3:
            raise InvalidError(
                f"x has shape {list(x)}, w13 {list(w13)} and w2 {list(w2)}; "
                "they need [T, H], [E, 2I, H] and [E, H, I]"
            )
        experts, rows, _ = weight_shape(w13, settings.w13_form)
        if rows % 2 != 0:
            raise InvalidError(f"w13 has shape {list(w13)}; gate and up need equal counts of rows")
        check_weight_shape(
            "w13", w13, settings.w13_form, (experts, rows, x[-1]), f"for x of {list(x)}"
        )
        needed = (experts, x[-1], rows // 2)
        check_weight_shape("w2", w2, settings.w2_form, needed, f"for w13 of {list(w13)}")
        if len(ids) != len(x) or ids[:-1] != x[:-1]:
            raise InvalidError(f"topk_ids has shape {list(ids)}; it needs {[*x[:-1], 'top-k']}")
        if operands.topk_weights.shape != ids:
            shape = list(operands.topk_weights.shape)
            raise InvalidError(f"topk_weights has shape {shape}; it needs {list(ids)}")
        return [(tuple(x), product_dtype(operands.x.dtype, settings.dtype))]

    def detour(self, operands: MoeOperands, settings: MoeSettings) -> Detour | None:
        copies = {}
        for layout in (operands.x, operands.topk_ids, operands.topk_weights):
            rows = as_rows(layout)
            if rows is None or (rows.strides[1] != 1 and rows.shape[0] and rows.shape[1] > 1):
                copies[layout.name] = layout.dtype
        if operands.x_scale and _scale_by_token(operands.x_scale, operands.x) is None:
            copies["x_scale"] = operands.x_scale.dtype
        if mapping := operands.expert_map:
            check_indices(mapping)
            if len(mapping.shape) != 1 or mapping.shape == (0,):
                raise InvalidError(
                    f"{mapping}; it needs one value for each of the router's experts"
                )
            if not is_int32_array(mapping):
                copies["expert_map"] = "int32"
        return self.through_copies(copies)

    def describe(
        self, operands: MoeOperands, settings: MoeSettings, doubts: list[str]
    ) -> _abi.Sized:
        if settings.activation not in _abi.ACTIVATIONS:
            names = ", ".join(_abi.ACTIVATIONS)
            raise InvalidError(f"activation is {settings.activation!r}; gemmrt has {names}")
        check_indices(operands.topk_ids)
        w13, w2 = operands.w13, operands.w2
        experts, hidden, intermediate = weight_shape(w2.shape, settings.w2_form)
        tokens, x = describe_rows(operands.x)
        x_scale = _scale_by_token(operands.x_scale, operands.x)
        halves = not settings.interleaved
        return _abi.MoeDesc(
            flags=activation_flags(settings) | (0 if halves else _abi.MOE_INTERLEAVED),
            tokens=tokens,
            hidden=hidden,
            intermediate=intermediate,
            experts=experts,
            top_k=operands.topk_ids.shape[-1],
            mapped_experts=operands.expert_map.shape[0] if operands.expert_map else 0,
            x=x,
            w13=describe_weight(w13, settings.w13_form, experts),
            w2=describe_weight(w2, settings.w2_form, experts),
            w13_bias=describe_bias(operands.w13_bias, 2 * intermediate, experts),
            w2_bias=describe_bias(operands.w2_bias, hidden, experts),
            topk_ids=describe_rows(operands.topk_ids, _abi.INDEX_DTYPES)[1],
            topk_weights=describe_rows(operands.topk_weights)[1],
            y=describe_rows(operands.out)[1],
            x_scale=describe_scale(x_scale, (tokens, hidden), 1, settings.x_block, doubts),
            w13_scale=_describe_expert_scale(
                operands.w13_scale, w13, settings.w13_form, settings.w13_block, halves, doubts
            ),
            w2_scale=_describe_expert_scale(
                operands.w2_scale, w2, settings.w2_form, settings.w2_block, False, doubts
            ),
            activation=_abi.ACTIVATIONS[settings.activation],
            alpha=settings.alpha,
            beta=settings.beta,
            limit=settings.limit,
            max=settings.max_value,
        )


MOE = _Moe()


def moe(
    x: Tensor,
    w13: Weight,
    w2: Weight,
    topk_ids: Tensor,
    topk_weights: Tensor,
    *,
    w13_scale: Tensor | None = None,
    w2_scale: Tensor | None = None,
    out: Tensor | None = None,
    options: PlanOptions = DEFAULT_OPTIONS,
    w13_bias: Tensor | None = None,
    w2_bias: Tensor | None = None,
    expert_map: Tensor | None = None,
    activation: str = "silu",
    alpha: float | None = None,
    beta: float | None = None,
    limit: float | None = None,
    interleaved: bool = False,
    quantize: bool = True,
    max_value: float | None = None,
    pow2_scale: bool = False,
    x_scale: Tensor | None = None,
    x_block: Sequence[int] | None = None,
    w13_block: Sequence[int] | None = None,
    w2_block: Sequence[int] | None = None,
    out_dtype: Any = None,
    device: Any = None,
) -> Tensor:
    """Sums topk_weights[t, j] * w2[e] @ act(w13[e] @ x[t]) over j, for e = topk_ids[t, j].

    `x` is [T, H], `w13` is [E, 2I, H] with the gate rows first unless `interleaved`, and `w2` is
    [E, H, I]. `expert_map` translates the ids, and one that is then outside [0, E) adds nothing.
    `activation` is "silu", "silu_then_limit", "gelu", "gelu_tanh" or "situ"; docs/python.md has
    what `alpha`, `beta` and `limit` mean to each. Quantisation is as for `linear`, but `x_scale`
    belongs to an x that is already fp8.
    """
    w13, w13_form = unpack(w13)
    w2, w2_form = unpack(w2)
    tensors = MoeOperands(
        x,
        w13,
        w2,
        w13_bias=w13_bias,
        w2_bias=w2_bias,
        topk_ids=topk_ids,
        topk_weights=topk_weights,
        out=out,
        x_scale=x_scale,
        w13_scale=w13_scale,
        w2_scale=w2_scale,
        expert_map=expert_map,
    )
    settings = (
        w13_form, w2_form, as_block(w13_block), as_block(w2_block), as_block(x_block),
        activation, alpha or 0.0, beta or 0.0, limit or 0.0, interleaved,
        quantize, max_value or 0.0, pow2_scale, out_dtype, device, options,
    )  # fmt: skip
    return MOE.call(tensors, settings)[0]
