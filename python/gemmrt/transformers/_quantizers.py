"""What from_pretrained consults about a quantised checkpoint."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from transformers import FineGrainedFP8Config
from transformers.core_model_loading import ConversionOps, MergeModulelist, WeightRenaming
from transformers.integrations.finegrained_fp8 import Fp8Quantize
from transformers.quantizers.auto import AUTO_QUANTIZER_MAPPING
from transformers.quantizers.base import HfQuantizer
from transformers.quantizers.quantizer_finegrained_fp8 import FineGrainedFP8HfQuantizer
from transformers.quantizers.quantizers_utils import get_module_from_name, should_convert_module

from .._errors import InvalidError
from ..torch import quantize
from ._layers import REPLACEMENTS, GptOssExperts, Linear, QuantizedLayer


def _quantized_layers(model: Any) -> Iterator[tuple[str, QuantizedLayer]]:
    return (
        (name, each) for name, each in model.named_modules() if isinstance(each, QuantizedLayer)
    )


def _count_parameters(model: Any, only_trainable: bool = False, *rest: Any, **keywords: Any) -> int:
    """The model's count before it was quantised: no scales, and two values to a 4-bit byte."""
    count: int = type(model).num_parameters(model, only_trainable, *rest, **keywords)
    if not only_trainable:
        for _, layer in _quantized_layers(model):
            count += sum(w.numel() for _, w, _ in layer.quantized() if not w.is_floating_point())
            count -= sum(each.numel() for name, each in layer.named_parameters() if "scale" in name)
    return count


def _is_missing(scale: Tensor | None) -> bool:
    """transformers marks what it loads, and would leave a missing scale uninitialised."""
    return scale is not None and not scale.is_meta and not hasattr(scale, "_is_hf_initialized")


class _OnGemmrt(HfQuantizer):  # type: ignore[misc]
    is_trainable = is_compileable = True

    def validate_environment(self, *arguments: Any, **keywords: Any) -> None:
        """gemmrt runs on the host too, and says so if a GPU has no plugin."""

    def is_serializable(self, *arguments: Any, **keywords: Any) -> bool:
        return True

    def get_new_dtype(self, converter: Any, param: Any, dtype: torch.dtype | None) -> Any:
        """Nothing is cast to a placeholder's 8 bits, which would round it or misread it."""
        if dtype is not None and dtype.itemsize == 1:
            return None
        return super().get_new_dtype(converter, param, dtype)

    def _process_model_after_weight_loading(self, model: Any, **keywords: Any) -> Any:
        for name, layer in _quantized_layers(model):
            for each in layer.projections:
                if _is_missing(getattr(layer, each.scale)):
                    raise InvalidError(
                        f"the checkpoint has no {name}.{each.scale}; if that layer is not "
                        "quantised, list it in the configuration's modules_to_not_convert"
                    )
            if _is_missing(getattr(layer, "activation_scale", None)):
                raise InvalidError(
                    f"the checkpoint has no {name}.activation_scale, which its static "
                    "activation_scheme needs"
                )
            layer.finish_loading(name)
        for (_, layer), (_, following) in itertools.pairwise(_quantized_layers(model)):
            if isinstance(layer, Linear):
                layer.next_parameters = following._parameters
        model.num_parameters = functools.partial(_count_parameters, model)
        return model


class _Unchanged(ConversionOps):  # type: ignore[misc]
    def convert(self, input_dict: dict[str, Any], **keywords: Any) -> dict[str, Any]:
        return input_dict

    @property
    def reverse_op(self) -> ConversionOps:
        return _Unchanged()


class _ScalesAsMatrices(_Unchanged):
    """Lets experts' scalar or vector scales be stacked and joined as their weights are."""

    def convert(self, input_dict: dict[str, Any], **keywords: Any) -> dict[str, Any]:
        name = keywords.get("full_layer_name", "")
        if "scale" not in name:
            return input_dict
        module, attribute = get_module_from_name(keywords["model"], name)
        across = getattr(module, attribute).shape[-1]

        def as_matrix(tensor: Tensor) -> Tensor:
            # transformers 5.17 saves a single row of blocks as a vector.
            is_row = tensor.numel() == across and "scale_inv" in name
            is_vector = tensor.dim() < 2 or (len(tensor) == across == 1)
            return tensor.view((1, -1) if is_row else (-1, 1)) if is_vector else tensor

        return {
            key: list(map(as_matrix, value)) if isinstance(value, list) else value
            for key, value in input_dict.items()
        }


class _Quantize(Fp8Quantize):  # type: ignore[misc]
    """Quantises a 16-bit checkpoint as it loads, ragged blocks included."""

    def convert(self, input_dict: dict[str, Any], **keywords: Any) -> dict[str, Tensor]:
        config = self.hf_quantizer.quantization_config
        results: dict[str, Tensor] = {}
        for key, value in input_dict.items():
            weight = value[0] if isinstance(value, list) else value
            rows = weight.shape[-2] // (2 if key.endswith("gate_up_proj") else 1)
            values, scale = quantize(
                weight.detach().reshape(-1, rows, weight.shape[-1]),
                block=config.weight_block_size or (0, 0),
                dtype=torch.float8_e4m3fn,
                pow2_scale=config.scale_fmt == "ue8m0",
            )
            shape = (
                (*weight.shape[:-2], -1, scale.shape[-1])
                if config.weight_block_size or weight.dim() > 2
                else ()
            )
            results |= {key: values.view(weight.shape), f"{key}_scale_inv": scale.view(shape)}
        return results


class Fp8Quantizer(_OnGemmrt, FineGrainedFP8HfQuantizer):  # type: ignore[misc]
    stored_config: Any = None
    """The checkpoint's own configuration, where that was translated."""
    quantizes_activations = True

    def param_needs_quantization(self, model: Any, param_name: str, **keywords: Any) -> bool:
        module, name = get_module_from_name(model, param_name)
        if not isinstance(module, QuantizedLayer):
            return False
        # For a scale, this leaves the check of its shape to the layer.
        is_weight = any(name == each.weight for each in module.projections)
        return "scale" in name or (is_weight and not self.pre_quantized)

    def get_quantize_ops(self) -> ConversionOps:
        return _Quantize(self)

    def update_weight_conversions(self, *arguments: Any, **keywords: Any) -> list[Any]:
        conversions = super().update_weight_conversions(*arguments, **keywords)
        for conversion in conversions:
            operations = getattr(conversion, "operations", [])
            if self.pre_quantized and operations and isinstance(operations[0], MergeModulelist):
                conversion.operations = [_ScalesAsMatrices(), *operations]
        other_names = [
            WeightRenaming(r"\.weight_scale(?!_)", ".weight_scale_inv"),
            WeightRenaming(r"\.input_scale(?!_)", ".activation_scale"),
        ]
        return [*other_names, *conversions]

    def _process_model_before_weight_loading(self, model: Any, **keywords: Any) -> None:
        FineGrainedFP8HfQuantizer._process_model_before_weight_loading(self, model, **keywords)
        pow2_scale = self.quantization_config.scale_fmt == "ue8m0"
        for module in model.modules():
            if type(module) in REPLACEMENTS:
                module.__class__ = REPLACEMENTS[type(module)]
                module.controls = {"quantize": self.quantizes_activations, "pow2_scale": pow2_scale}
                if not self.pre_quantized:  # or 5.17 casts the checkpoint's values to fp8 unscaled
                    for _, weight, _ in module.quantized():
                        weight.data = weight.data.to(torch.get_default_dtype())

    def _process_model_after_weight_loading(self, model: Any, **keywords: Any) -> Any:
        if self.stored_config:
            model.config.quantization_config = self.stored_config
        return super()._process_model_after_weight_loading(model)


class Mxfp4Quantizer(_OnGemmrt):
    def _process_model_before_weight_loading(self, model: Any, **keywords: Any) -> None:
        skipped = self.quantization_config.modules_to_not_convert
        for name, module in list(model.named_modules()):
            if type(module).__name__ == "GptOssExperts" and should_convert_module(name, skipped):
                model.set_submodule(name, GptOssExperts(module))


def _for_fp8(config: Any, **keywords: Any) -> HfQuantizer | None:
    return Fp8Quantizer(config, **keywords)


def _for_mxfp4(config: Any, **keywords: Any) -> HfQuantizer | None:
    return Mxfp4Quantizer(config, **keywords) if keywords.get("pre_quantized", True) else None


def _is_symmetric_fp8(arguments: Any) -> bool:
    return bool(
        arguments and arguments.type == "float" and arguments.num_bits == 8 and arguments.symmetric
    )


def _for_compressed_tensors(config: Any, **keywords: Any) -> HfQuantizer | None:
    """Takes a checkpoint whose linear layers all have one fp8 scheme, and that asks for no more."""
    stored = config.quantization_config
    if not stored or not config.is_quantization_compressed or len(stored.config_groups) != 1:
        return None
    (scheme,) = stored.config_groups.values()
    weights, inputs = scheme.weights, scheme.input_activations
    extras = (
        stored.kv_cache_scheme,
        scheme.output_activations,
        getattr(config, "sparsity_config", None),
    )
    if (
        scheme.targets != ["Linear"]
        or any(extras)
        or not all(map(_is_symmetric_fp8, (weights, inputs or weights)))
        or weights.strategy not in ("tensor", "channel", "block")
    ):
        return None
    ignored = [re.sub(r"^re:|(?<=\.experts)\.\d+\.\w+$", "", name) for name in stored.ignore or ()]
    translated = FineGrainedFP8Config(
        activation_scheme="static" if inputs and not inputs.dynamic else "dynamic",
        weight_block_size=weights.block_structure,
        modules_to_not_convert=ignored,
    )
    quantizer = Fp8Quantizer(translated, **keywords)
    quantizer.stored_config, quantizer.quantizes_activations = config, inputs is not None
    return quantizer


def _choose(
    ours: Callable[..., Any], theirs: Callable[..., Any], config: Any, **keywords: Any
) -> Any:
    taken = None if getattr(config, "dequantize", False) else ours(config, **keywords)
    return taken or theirs(config, **keywords)


@functools.cache
def install() -> None:
    # transformers' own registration refuses a name that is taken.
    methods = {
        "fp8": _for_fp8,
        "mxfp8": _for_fp8,
        "mxfp4": _for_mxfp4,
        "compressed-tensors": _for_compressed_tensors,
    }
    for method in methods.keys() & AUTO_QUANTIZER_MAPPING.keys():
        AUTO_QUANTIZER_MAPPING[method] = functools.partial(
            _choose, methods[method], AUTO_QUANTIZER_MAPPING[method]
        )
