"""Usage: export.py FOLDER [PATTERN]. Exports small models of many architectures, as a user would.

Each is saved with a dynamic batch, both as exported and decomposed to Core ATen, beside inputs and eager outputs.
It needs torch, torchvision, transformers and safetensors, and downloads nothing.
"""

import re
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import custom
import torch
import transformers
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.utils import _pytree as pytree
from torchvision import models

Inputs = Callable[[int], dict[str, Tensor]]  # from a batch size
Architecture = tuple[Callable[[], nn.Module], Inputs]

VOCABULARY = 99
SMALL: dict[str, Any] = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
TEXT = SMALL | {"vocab_size": VOCABULARY, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "use_cache": False}
GROUPED = TEXT | {"num_key_value_heads": 2, "head_dim": 8}
PATCHES = SMALL | {"image_size": 32, "patch_size": 8}
TRANSLATOR = {"d_model": 32, "use_cache": False} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 2, "attention_heads": 4, "ffn_dim": 64}.items()
}
TOKENS = {key: TEXT[key] for key in ("vocab_size", "pad_token_id", "bos_token_id", "eos_token_id")}


def floats(name: str, *sizes: int) -> Inputs:
    return lambda batch: {name: torch.randn(batch, *sizes)}


def pixels(side: int = 32) -> Inputs:
    return floats("pixel_values", 3, side, side)


def text(batch: int) -> dict[str, Tensor]:
    mask = (torch.arange(12) < torch.randint(6, 12, (batch, 1))).long()
    return {"input_ids": torch.randint(3, VOCABULARY, (batch, 12)) * mask, "attention_mask": mask}


def target(batch: int) -> dict[str, Tensor]:
    return {"decoder_input_ids": torch.randint(3, VOCABULARY, (batch, 7))}


def both(first: Inputs, second: Inputs) -> Inputs:
    return lambda batch: first(batch) | second(batch)


def vision(name: str, side: int = 64, **options: Any) -> Architecture:
    return lambda: models.get_model(name, **options), floats("x", 3, side, side)


def hub(name: str, inputs: Inputs, **config: Any) -> Architecture:
    model = getattr(transformers, name)
    return lambda: model(model.config_class(**config)), inputs


def resnet_backbone(*features: str) -> Any:
    sizes = {"embedding_size": 8, "hidden_sizes": [8, 16, 24, 32], "depths": [1, 1, 1, 1]}
    return transformers.ResNetConfig(**sizes, out_features=list(features))


ARCHITECTURES: dict[str, Callable[[], Architecture]] = {
    "convnext": lambda: vision("convnext_tiny"),
    "efficientnet": lambda: vision("efficientnet_b0"),
    "swin": lambda: (lambda: models.SwinTransformer([4, 4], 16, [2, 2], [2, 4], [3, 3]), floats("x", 3, 40, 40)),
    "densenet": lambda: (lambda: models.DenseNet(8, (2, 2, 2), 16), floats("x", 3, 64, 64)),
    "regnet": lambda: vision("regnet_y_400mf"),
    "shufflenet": lambda: vision("shufflenet_v2_x0_5"),
    "deeplabv3": lambda: vision("deeplabv3_mobilenet_v3_large", weights_backbone=None),
    "transformer": lambda: (
        lambda: nn.Transformer(32, 4, 2, 2, 64, batch_first=True),
        both(floats("src", 9, 32), floats("tgt", 7, 32)),
    ),
    "t5": lambda: hub(
        "T5ForConditionalGeneration",
        both(text, target),
        **TOKENS | {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4, "use_cache": False},
    ),
    "whisper": lambda: hub(
        "WhisperForConditionalGeneration",
        both(floats("input_features", 80, 40), target),
        **TRANSLATOR | TOKENS | {"max_source_positions": 20, "decoder_start_token_id": 1},
    ),
    "clip": lambda: hub("CLIPModel", both(text, pixels()), text_config=TEXT, vision_config=PATCHES),
    "distilbert": lambda: hub("DistilBertForMaskedLM", text, **TOKENS, dim=32, n_layers=2, n_heads=4, hidden_dim=64),
    "roberta": lambda: hub("RobertaForSequenceClassification", text, **TEXT),
    "qwen2": lambda: hub("Qwen2ForCausalLM", text, **GROUPED),
    "gemma": lambda: hub("GemmaForCausalLM", text, **GROUPED),
    "detr": lambda: hub(
        "DetrForObjectDetection", pixels(96), **TRANSLATOR, backbone_config=resnet_backbone("stage4"), num_queries=5
    ),
    "googlenet": lambda: vision("googlenet", aux_logits=False, init_weights=False, transform_input=True),
    "squeezenet": lambda: vision("squeezenet1_1"),
    "swin_v2": lambda: hub("Swinv2Model", pixels(), image_size=32, embed_dim=16, depths=[2, 2], num_heads=[2, 4]),
    "maxvit": lambda: (lambda: models.MaxVit((64, 64), 16, 4, [16, 32], [1, 1], 8, 0.0), floats("x", 3, 64, 64)),
    "video_resnet": lambda: (
        lambda: models.video.resnet.VideoResNet(
            models.video.resnet.BasicBlock,
            [models.video.resnet.Conv2Plus1D] * 4,
            [1] * 4,
            models.video.resnet.BasicStem,
        ),
        floats("x", 3, 4, 32, 32),
    ),
    "bart": lambda: hub("BartForConditionalGeneration", both(text, target), **TRANSLATOR | TOKENS),
    "deberta_v2": lambda: hub("DebertaV2Model", text, **TEXT, relative_attention=True, pos_att_type=["c2p", "p2c"]),
    "modernbert": lambda: hub("ModernBertModel", text, **TEXT, local_attention=4, cls_token_id=1, sep_token_id=2),
    "mpnet": lambda: hub("MPNetModel", text, **TEXT),
    "bloom": lambda: hub("BloomForCausalLM", text, **TOKENS, hidden_size=32, n_head=4, use_cache=False),
    "gptj": lambda: hub("GPTJForCausalLM", text, **TEXT, rotary_dim=4),
    "gemma2": lambda: hub("Gemma2ForCausalLM", text, **GROUPED, sliding_window=4),
    "mixtral": lambda: hub("MixtralForCausalLM", text, **GROUPED, num_local_experts=4),
    "mamba": lambda: hub("MambaForCausalLM", text, **TOKENS, hidden_size=16, num_hidden_layers=1, use_cache=False),
    "wav2vec2": lambda: hub("Wav2Vec2ForCTC", floats("input_values", 2000), **SMALL, conv_dim=[16] * 7),
    "segformer": lambda: hub("SegformerForSemanticSegmentation", pixels(64), depths=[1] * 4, decoder_hidden_size=16),
    "dinov2": lambda: hub("Dinov2Model", pixels(48), **PATCHES),
    "siglip": lambda: hub("SiglipModel", both(text, pixels()), text_config=TEXT, vision_config=PATCHES),
    "mobilevit": lambda: hub("MobileViTModel", pixels(64), hidden_sizes=[16, 24, 32]),
    "xlnet": lambda: hub("XLNetModel", text, **TOKENS, d_model=32, n_layer=2, n_head=4, d_inner=64),
    "convbert": lambda: hub("ConvBertModel", text, **TEXT, embedding_size=32),
    "mpt": lambda: hub("MptForCausalLM", text, **TOKENS, d_model=32, n_heads=4, n_layers=2, use_cache=False),
    "deepseek_v3": lambda: hub(
        "DeepseekV3ForCausalLM",
        text,
        **TEXT | {"num_key_value_heads": 4, "first_k_dense_replace": 1, "moe_intermediate_size": 16},
        **{"n_routed_experts": 16, "num_experts_per_tok": 2, "q_lora_rank": 16, "kv_lora_rank": 16},
    ),
    "mamba2": lambda: hub(
        "Mamba2ForCausalLM",
        text,
        **TOKENS | {"hidden_size": 16, "num_hidden_layers": 1, "use_cache": False},
        **{"num_heads": 4, "head_dim": 8, "n_groups": 1, "chunk_size": 8},
    ),
    "wavlm": lambda: hub("WavLMModel", floats("input_values", 2000), **SMALL, conv_dim=[16] * 7),
    "beit": lambda: hub("BeitModel", pixels(), **PATCHES, use_relative_position_bias=True),
    "dpt": lambda: hub(
        "DPTForDepthEstimation",
        pixels(),
        **PATCHES | {"num_hidden_layers": 4, "backbone_out_indices": [0, 1, 2, 3]},
        **{"neck_hidden_sizes": [8] * 4, "fusion_hidden_size": 8},
    ),
    "sam": lambda: hub(
        "SamVisionModel", pixels(), **PATCHES, window_size=3, global_attn_indexes=[1], output_channels=16, mlp_dim=64
    ),
    "rt_detr": lambda: hub(
        "RTDetrForObjectDetection",
        pixels(64),
        backbone_config=transformers.RTDetrResNetConfig(
            embedding_size=8, hidden_sizes=[8, 16, 24, 32], depths=[1] * 4, out_indices=[2, 3, 4]
        ),
        **{"encoder_in_channels": [16, 24, 32], "encoder_hidden_dim": 32, "decoder_in_channels": [32] * 3},
        **{"d_model": 32, "decoder_layers": 1, "num_queries": 5, "num_denoising": 0},
    ),
    "owlvit": lambda: hub(
        "OwlViTForObjectDetection", both(text, pixels()), text_config=TEXT, vision_config=PATCHES, projection_dim=32
    ),
    "patchtst": lambda: hub("PatchTSTForPrediction", floats("past_values", 32, 1), d_model=16, num_hidden_layers=1),
    "mnasnet": lambda: vision("mnasnet0_5"),
    "albert": lambda: hub("AlbertForQuestionAnswering", text, **TEXT, embedding_size=16),
    "roformer": lambda: hub("RoFormerModel", text, **TEXT),
    "opt": lambda: hub("OPTForCausalLM", text, **TEXT, ffn_dim=64, word_embed_proj_dim=32),
    "falcon": lambda: hub("FalconForCausalLM", text, **TEXT),
    "phi3": lambda: hub("Phi3ForCausalLM", text, **GROUPED),
    "qwen3_moe": lambda: hub("Qwen3MoeForCausalLM", text, **GROUPED, num_experts=8, moe_intermediate_size=16),
    "m2m_100": lambda: hub("M2M100ForConditionalGeneration", both(text, target), **TRANSLATOR | TOKENS),
    "conformer": lambda: hub("Wav2Vec2ConformerModel", floats("input_values", 2000), **SMALL, conv_dim=[16] * 7),
    "focalnet": lambda: hub("FocalNetModel", pixels(), image_size=32, embed_dim=8, depths=[1] * 4),
    "yolos": lambda: hub("YolosForObjectDetection", pixels(48), **PATCHES | {"image_size": [32, 32]}),
    "videomae": lambda: hub("VideoMAEModel", floats("pixel_values", 4, 3, 32, 32), **PATCHES, num_frames=4),
    "swin2sr": lambda: hub("Swin2SRForImageSuperResolution", pixels(16), embed_dim=12, depths=[2], num_heads=[2]),
    "recommender": lambda: (
        custom.Recommender,
        both(floats("dense", 4), lambda batch: {"ids": torch.randint(VOCABULARY, (batch, 5))}),
    ),
    "forecaster": lambda: (custom.Forecaster, floats("x", 7, 3)),
    "point_cloud": lambda: (custom.PointCloud, floats("points", 30, 3)),
    "detector": lambda: (custom.Detector, floats("x", 3, 32, 32)),
    "timesfm": lambda: hub(
        "TimesFmModel",
        lambda batch: {
            "past_values": torch.randn(batch, 32),
            "past_values_padding": torch.zeros(batch, 32),
            "freq": torch.zeros(batch, 1, dtype=torch.long),
        },
        **SMALL | {"patch_length": 8, "head_dim": 8},
    ),
}


@torch.no_grad()
def settle(model: nn.Module, inputs: dict[str, Tensor]) -> nn.Module:
    """Moves weights off their initial zeros and ones, which would hide mistakes, and fits batch norms to a batch."""
    for weight in model.parameters():
        weight.add_(torch.randn_like(weight), alpha=0.1 if weight.squeeze().dim() < 2 else 0.02)
    model.eval()
    for module in model.modules():
        if isinstance(module, nn.modules.batchnorm._BatchNorm):
            module.train().momentum = 0.9
    model(**inputs)
    return model.eval()


def save(program: torch.export.ExportedProgram, model: nn.Module, inputs: Inputs, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    torch.export.save(program, folder / "model.pt2")
    for k, batch in enumerate([2, 3] if program.range_constraints else [2]):
        x = inputs(batch)
        with torch.no_grad():
            outputs = [y for y in pytree.tree_leaves(model(**x)) if isinstance(y, Tensor)]
        save_file(x, folder / f"input_{k}.safetensors")
        save_file({str(i): y.contiguous().clone() for i, y in enumerate(outputs)}, folder / f"output_{k}.safetensors")


def export(name: str, root: Path) -> None:
    torch.manual_seed(0)
    build, inputs = ARCHITECTURES[name]()
    model, example = settle(build(), inputs(4)), inputs(2)
    batch = {key: {0: torch.export.Dim.AUTO} for key in example}
    program = torch.export.export(model, (), example, dynamic_shapes=batch)
    save(program, model, inputs, root / name)
    save(program.run_decompositions(), model, inputs, root / f"{name}_core")


def main(root: str, pattern: str = "") -> None:
    warnings.simplefilter("ignore")
    failed = []
    for name in filter(re.compile(pattern).search, ARCHITECTURES):
        try:
            export(name, Path(root))
            print(f"exported {name}", flush=True)
        except Exception as error:
            print(f"PyTorch did not export {name}: {error!r:.300}", flush=True)
            failed.append(name)
    if failed:
        sys.exit(f"not exported: {', '.join(failed)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
