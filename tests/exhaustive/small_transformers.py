"""Any transformers architecture, at a size that builds in a moment."""

import transformers

_SIZES = {
    2: "num_hidden_layers num_layers n_layer n_layers encoder_layers decoder_layers num_encoder_layers "
    "num_decoder_layers depth num_experts_per_tok",
    4: "num_attention_heads num_heads n_head n_heads encoder_attention_heads decoder_attention_heads "
    "num_key_value_heads num_experts num_local_experts n_routed_experts",
    16: "head_dim d_kv d_head kv_lora_rank q_lora_rank",
    48: "intermediate_size d_ff d_inner ffn_dim encoder_ffn_dim decoder_ffn_dim moe_intermediate_size "
    "shared_expert_intermediate_size hidden_dim mlp_dim",
    64: "hidden_size d_model n_embd dim embed_dim emb_dim embedding_size projection_dim word_embed_proj_dim "
    "lru_width max_position_embeddings n_positions image_size",
    101: "vocab_size entity_vocab_size",
}
_LARGEST = {name: size for size, names in _SIZES.items() for name in names.split()}


def _shrunk(config):
    fields = {}
    for name, value in vars(config).items():
        if isinstance(value, transformers.PreTrainedConfig):
            fields[name] = {"model_type": value.model_type} | _shrunk(value)
        elif type(value) is int and name in _LARGEST:
            fields[name] = min(value, _LARGEST[name])
        elif type(value) is int and name.endswith("_token_id") and value > 100:
            fields[name] = 3
        elif name == "conv_dim":
            fields[name] = [16] * len(value)
    return fields


def build(model_type, **fields):
    """With a language-model head, where the architecture has one, since that brings ties."""
    config_class = transformers.CONFIG_MAPPING[model_type]
    config = config_class(**_shrunk(config_class()) | fields)
    for head in ("_FOR_SEQ_TO_SEQ_CAUSAL_LM", "_FOR_MASKED_LM", "_FOR_CAUSAL_LM", ""):
        if config_class in (mapping := getattr(transformers, f"MODEL{head}_MAPPING")):
            model_class = mapping[config_class]
            return (model_class[0] if isinstance(model_class, tuple) else model_class)(config)
    raise LookupError(model_type)
