"""Prints the tokens that a model generates: the one that is named, or a small random GPT-2."""

import sys
import tempfile

import torch
from transformers import AutoModelForCausalLM, GPT2Config

torch.manual_seed(0)
with tempfile.TemporaryDirectory() as folder:
    if not sys.argv[1:]:
        config = GPT2Config(n_layer=2, n_embd=64, n_head=2, initializer_range=0.5)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(*sys.argv[1:] or [folder])
    prompt = torch.tensor([[464, 2068, 7586, 21831]])
    tokens = model.generate(prompt, max_new_tokens=20, min_new_tokens=20, do_sample=True)
print(*tokens[0].tolist())
