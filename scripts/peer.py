"""Hugging Face's GPT-2 set up as our model, for the benchmark and the tests."""

from typing import Any

import torch
from transformers import GPT2Config, GPT2LMHeadModel

from mtparity.config.train import TrainConfig
from mtparity.model.gpt import GPT

RENAMED = {
    "attention_norm": "ln_1",
    "attention_out": "attn.c_proj",
    "mlp_norm": "ln_2",
    "mlp_in": "mlp.c_fc",
    "mlp_out": "mlp.c_proj",
}


def as_gpt2(ours: dict[str, torch.Tensor], depth: int) -> dict[str, torch.Tensor]:
    """Our weights, or their gradients, under GPT-2's names and in its layout."""
    theirs = {"wte.weight": ours["tokens"], "wpe.weight": ours["positions"]}
    for part in ("weight", "bias"):
        theirs[f"ln_f.{part}"] = ours[f"final_norm.{part}"]
        for layer in range(depth):
            qkv = [ours[f"blocks.{layer}.{name}.{part}"] for name in ("query", "key", "value")]
            theirs[f"h.{layer}.attn.c_attn.{part}"] = torch.cat(qkv).t()
            for name, renamed in RENAMED.items():
                theirs[f"h.{layer}.{renamed}.{part}"] = ours[f"blocks.{layer}.{name}.{part}"].t()
    prefixed = {f"transformer.{name}": tensor for name, tensor in theirs.items()}
    return prefixed | {"lm_head.weight": ours["head.weight"]}


def gpt2(config: TrainConfig, ours: GPT, attention: str = "sdpa") -> Any:
    """GPT-2 with the weights of `ours`."""
    settings: dict[str, Any] = {
        "vocab_size": 2,
        "n_positions": config.length,
        "n_embd": config.model.width,
        "n_layer": config.model.depth,
        "n_head": config.model.heads,
        "activation_function": "gelu",
        "tie_word_embeddings": False,
        "attn_implementation": attention,
        "bos_token_id": None,
        "eos_token_id": None,
        **dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0.0),
    }
    model = GPT2LMHeadModel(GPT2Config(**settings))
    model.load_state_dict(as_gpt2(ours.state_dict(), config.model.depth))
    return model
