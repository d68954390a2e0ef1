"""Small models of many kinds. Each name stands for a constructor that takes no arguments."""

import functools

import diffusers
import peft
import torch
from torch import nn
from torch.nn.utils import parametrizations

from tests.exhaustive import small_transformers
from tests.init import support

_TRANSFORMERS = """
afmoe aimv2 albert apertus1p5_text aria_text audioflamingo3_encoder axk1 aya_vision bart bert
bigbird_pegasus biogpt blenderbot blip-2 bridgetower canary chinese_clip clip clipseg cohere cohere_asr
cohere_asr_v2_encoder cosmos3_edge_vision data2vec-text deberta-v2 deepseek_v3 deepseek_v32 deit
dinov2_with_registers doge dpr dpt embedding_gemma2 ernie4_5 eurobert exaone4_5 exaone4_5_vision falcon
flaubert flint funnel fuyu gemma2 gemma4_audio git glm4_moe glm4_moe_lite glm4v_text glm_moe_dsa
glmasr_encoder gpt2 gpt_bigcode gpt_neox gpt_oss granite_docling_text granite_swa granitemoehybrid
granitemoeshared helium hubert hy_v4_vl_text ibert idefics idefics3 ijepa instructblipvideo
internvl_vision jamba jetmoe kimi_k25 kosmos-2 lasr_ctc layoutlmv3 lfm2 lfm3 lilt liquid_codec_encoder
llama llava llava_next llava_onevision longformer luke mamba megatron-bert mellum mimo_v2_flash
minicpm_ocr_vision minimax_m2 mistral3 mistral4 mistral_large4_text mixtral mlcd_vision_model modernbert
molmo2_text molmo3_text moshi mpnet mt5 muse_glimmer_vision muse_spark_vision mvp
nemotron3_5_transcribe_word_timestamp neomme nystromformer olmo olmo3 omniasr openai-gpt ovis2 ovis2_5
owlv2 paligemma param2moe pegasus pegasus_x phi pi0 pixtral qianfan_ocr qianfan_ocr_vision qwen2_5_vl
qwen2_audio qwen2_vl qwen3_moe qwen3_vl_moe_text qwen4_moe_vision recurrent_gemma roberta rwkv sam
sam3_vit_model sam_vision_model sarvam_moe seed_oss seggpt sew-d siglip siglip2_vision_model smolvlm
speecht5 splinter stablelm switch_transformers t5 t5gemma2 timesfm2_5 timesformer tipsv2_text_model
ultrabert unispeech video_llama_3 video_llama_3_vision videomae vilt visual_bert vit_mae vit_msn vitdet
voxtral voxtral_realtime_encoder wav2vec2 wav2vec2-conformer whisper xglm xlm xlm-roberta-xl xlnet xlstm
xmod yolos youtu
"""

_BLOCKS = {"block_out_channels": (16, 32), "norm_num_groups": 4, "layers_per_block": 1}
_CROSS = {"down_block_types": ("CrossAttnDownBlock2D", "DownBlock2D"), "cross_attention_dim": 16, **_BLOCKS}
_HEADS = {"num_layers": 2, "num_attention_heads": 2, "attention_head_dim": 16}
_CODER = {
    "down_block_types": ("DownEncoderBlock2D",) * 2,
    "up_block_types": ("UpDecoderBlock2D",) * 2,
    **_BLOCKS,
}
_DIFFUSERS = {
    "UNet2DModel": {
        "down_block_types": ("DownBlock2D", "AttnDownBlock2D"),
        "up_block_types": ("AttnUpBlock2D", "UpBlock2D"),
        "time_embedding_type": "fourier",
        **_BLOCKS,
    },
    "UNet2DConditionModel": {"up_block_types": ("UpBlock2D", "CrossAttnUpBlock2D"), **_CROSS},
    "UNet1DModel": {"block_out_channels": (8, 8, 16)},
    "ControlNetModel": {"conditioning_embedding_out_channels": (8, 16), **_CROSS},
    "T2IAdapter": {"channels": [8, 16], "num_res_blocks": 1},
    "AutoencoderKL": _CODER,
    "VQModel": _CODER,
    "AutoencoderTiny": {},
    "AutoencoderOobleck": {
        "encoder_hidden_size": 8,
        "decoder_channels": 8,
        "channel_multiples": [1, 2],
        "downsampling_ratios": [2, 2],
    },
    "DiTTransformer2DModel": {"num_embeds_ada_norm": 10, "sample_size": 8, **_HEADS},
    "PixArtTransformer2DModel": {"cross_attention_dim": 32, "sample_size": 8, **_HEADS},
    "SD3Transformer2DModel": {
        "joint_attention_dim": 16,
        "caption_projection_dim": 32,
        "pooled_projection_dim": 16,
        "pos_embed_max_size": 8,
        **_HEADS,
    },
    "FluxTransformer2DModel": {
        "num_single_layers": 1,
        "joint_attention_dim": 16,
        "pooled_projection_dim": 16,
        **_HEADS,
    },
    "PriorTransformer": {"embedding_dim": 16, **_HEADS},
    "WanTransformer3DModel": {"text_dim": 16, "ffn_dim": 32, **_HEADS},
    "CogVideoXTransformer3DModel": {
        "text_embed_dim": 16,
        "time_embed_dim": 16,
        "sample_width": 8,
        "sample_height": 8,
        **_HEADS,
    },
}

_PROJECTIONS = {"target_modules": ["q_proj", "v_proj"]}
_PEFT = {
    "lora": (peft.LoraConfig, {"modules_to_save": ["lm_head"]}),
    "lora-gaussian": (
        peft.LoraConfig,
        {"init_lora_weights": "gaussian", "target_modules": ["embed_tokens", "q_proj"]},
    ),
    "dora": (peft.LoraConfig, {"use_dora": True}),
    "pissa": (peft.LoraConfig, {"init_lora_weights": "pissa"}),
    "adalora": (peft.AdaLoraConfig, {"total_step": 10}),
    "loha": (peft.LoHaConfig, _PROJECTIONS),
    "lokr": (peft.LoKrConfig, _PROJECTIONS),
    "ia3": (peft.IA3Config, {}),
    "oft": (peft.OFTConfig, {"oft_block_size": 8, **_PROJECTIONS}),
    "vera": (peft.VeraConfig, {"r": 4}),
    "fourierft": (peft.FourierFTConfig, {"n_frequency": 10}),
    "prefix": (peft.PrefixTuningConfig, {"num_virtual_tokens": 3, "task_type": "CAUSAL_LM"}),
}


def _adapted(config_class, fields):
    return peft.get_peft_model(support.llama(), config_class(**fields))


class NanoGPT(nn.Module):
    """Its constructor goes over its children again, and ties two of them."""

    def __init__(self):
        super().__init__()
        self.tokens, self.head = nn.Embedding(99, 16), nn.Linear(16, 99, bias=False)
        self.blocks = nn.ModuleList(nn.Sequential(nn.LayerNorm(16), nn.Linear(16, 16)) for _ in range(2))
        self.tokens.weight = self.head.weight
        self.register_buffer("causal", torch.ones(8, 8).tril().view(1, 8, 8))
        self.apply(self._init_weights)

    def _init_weights(self, module):
        if isinstance(module, nn.Linear | nn.Embedding):
            nn.init.normal_(module.weight, std=0.02)


_TORCH = {
    "layers": support.torch_layers,
    "nanogpt": NanoGPT,
    "transformer": lambda: nn.Transformer(16, 2, 2, 2, 32, batch_first=True),
    "encoder": lambda: nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), 3),
    "recurrent": lambda: nn.ModuleList(
        [nn.GRU(8, 16, 2), nn.RNN(8, 16), nn.LSTM(8, 16, proj_size=4), nn.LSTMCell(8, 16)]
    ),
    "convolutions": lambda: nn.Sequential(
        nn.Conv3d(4, 8, 3), nn.InstanceNorm3d(8, affine=True), nn.ConvTranspose2d(8, 8, 3, groups=2)
    ),
    "embeddings": lambda: nn.ModuleList(
        [nn.EmbeddingBag(40, 8, padding_idx=3), nn.AdaptiveLogSoftmaxWithLoss(32, 40, [9])]
    ),
    "weight_norm": lambda: parametrizations.weight_norm(nn.Conv1d(8, 16, 3)),
    "older-weight_norm": lambda: nn.utils.weight_norm(nn.Linear(8, 16)),
    "spectral_norm": lambda: parametrizations.spectral_norm(nn.Linear(8, 16)),
    "older-spectral_norm": lambda: nn.utils.spectral_norm(nn.Linear(8, 16)),
    "orthogonal": lambda: parametrizations.orthogonal(nn.Linear(8, 16).float()),
}

ARCHITECTURES = {
    **{
        f"transformers/{name}": functools.partial(small_transformers.build, name)
        for name in _TRANSFORMERS.split()
    },
    **{
        f"diffusers/{name}": functools.partial(getattr(diffusers, name), **fields)
        for name, fields in _DIFFUSERS.items()
    },
    **{f"peft/{name}": functools.partial(_adapted, *recipe) for name, recipe in _PEFT.items()},
    **{f"torch/{name}": build for name, build in _TORCH.items()},
}
