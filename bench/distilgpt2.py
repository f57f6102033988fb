"""A real model, plain, recorded and under `torch.profiler`. It downloads the model."""

import time
from contextlib import nullcontext
from functools import partial

import torch
from test_libtorch import profiling, recording, times_of
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "distilbert/distilgpt2"
tokenizer, model = AutoTokenizer.from_pretrained(NAME), AutoModelForCausalLM.from_pretrained(NAME)
tokens = tokenizer("The slow part of this program is", return_tensors="pt").input_ids
optimizer = torch.optim.SGD(model.parameters(), lr=0)


def generate():
    model.eval().generate(tokens, min_new_tokens=16, max_new_tokens=16, pad_token_id=0)


def train():
    model.train()(tokens, labels=tokens).loss.backward()
    optimizer.step()
    optimizer.zero_grad()


ways = {
    "recorded": recording,
    "torch.profiler": profiling,
    "recorded in detail": partial(recording, shapes=True, stacks=True, modules=True, memory=True),
    "torch.profiler in detail": partial(
        profiling, record_shapes=True, with_stack=True, profile_memory=True
    ),
}
for work in generate, train:
    work()
    start = time.perf_counter()
    work()
    print(f"{work.__name__}: {time.perf_counter() - start:.2f} s")
    for name, ratio in zip(ways, times_of(work, 1, [nullcontext, *ways.values()], 15), strict=True):
        print(f"  {name}: {ratio:.2f}×")
