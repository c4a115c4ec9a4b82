"""Unmodified models from Hugging Face, timm and torchvision, with random weights.

models.py NAME STEPS      runs one, and prints PyTorch's own figures of its memory
models.py reference NAME  prints what torch.profiler and FlopCounterMode say of a step of it, as JSON

With GPU_TURN set to a file, it waits for that file's lock before it starts CUDA.
"""

import fcntl
import json
import os
import sys
from collections import Counter

import timm
import torch
import torchvision
from torch.utils.flop_counter import FlopCounterMode
from transformers import BertConfig, BertForMaskedLM, GPT2Config, GPT2LMHeadModel, LlamaConfig, LlamaForCausalLM


def training(model, loss_of, **options):
    optimiser = torch.optim.AdamW(model.parameters(), **options)

    def step():
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=not options):
            loss = loss_of()
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()

    return model, step


def language(model):
    tokens = torch.randint(1000, (16, 512))
    return training(model, lambda: model(input_ids=tokens, labels=tokens).loss)


def vision(model, batch=64, **options):
    images, labels = torch.randn(batch, 3, 224, 224), torch.randint(1000, (batch,))
    return training(model, lambda: torch.nn.functional.cross_entropy(model(images), labels), **options)


def inference(model):
    images = torch.randn(64, 3, 224, 224, dtype=torch.half)
    return model.half().eval(), torch.no_grad()(lambda: model(images))


def llama_generation():
    sizes = {"hidden_size": 2048, "intermediate_size": 5632, "num_hidden_layers": 4, "num_key_value_heads": 32}
    torch.set_default_dtype(torch.bfloat16)  # Otherwise the peak of memory is that of the weights in FP32.
    model = LlamaForCausalLM(LlamaConfig(**sizes, attn_implementation="eager")).bfloat16().eval()
    torch.set_default_dtype(torch.float32)
    prompt = torch.randint(1000, (16, 128))
    return model, lambda: model.generate(prompt, min_new_tokens=6, max_new_tokens=6, do_sample=False, pad_token_id=0)


def graphed_resnet():
    model, step = vision(torchvision.models.resnet18(), capturable=True)
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(80):  # The capture comes after the detailed steps.
            step()
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph):
        step()
    return model, graph.replay


def compiled(prepare, model, **options):
    return prepare(torch.compile(model, **options))


MODELS = {
    "gpt2": lambda: language(GPT2LMHeadModel(GPT2Config(n_layer=6, use_cache=False, attn_implementation="eager"))),
    "bert": lambda: language(BertForMaskedLM(BertConfig(num_hidden_layers=6))),
    "llama-generation": llama_generation,
    "vit": lambda: vision(timm.create_model("vit_small_patch16_224"), batch=128),
    "convnext-inference": lambda: inference(timm.create_model("convnext_tiny")),
    "resnet50": lambda: vision(torchvision.models.resnet50()),
    "graphed-resnet18": graphed_resnet,
    "compiled-gpt2": lambda: compiled(language, GPT2LMHeadModel(GPT2Config(n_layer=1, use_cache=False))),
    "compiled-graphed-vit": lambda: compiled(
        inference, timm.create_model("vit_small_patch16_224", depth=2), mode="reduce-overhead"
    ),
}


def prepare(name):
    with torch.device("cuda"):
        return MODELS[name]()


def annotate(name, module):
    ranges = []
    module.register_forward_pre_hook(lambda *_: ranges.append(torch.profiler.record_function(name).__enter__()))
    module.register_forward_hook(lambda *_: ranges.pop().__exit__(None, None, None))


def reference(name, steps=10):
    model, step = prepare(name)
    for _ in range(8):
        step()
    for path, module in model.named_modules():
        if path.count(".") <= 1:
            annotate(f"module {path}", module)
    torch.cuda.synchronize()
    with torch.profiler.profile() as profile:
        torch.cuda._sleep(1)  # torch.profiler counts its first launch twice.
        for _ in range(steps):
            step()
            torch.cuda.synchronize()
    with FlopCounterMode(display=False) as counter:
        step()
    operators, modules = Counter(), Counter()
    for event in profile.events():
        if event.device_type != torch.autograd.DeviceType.CPU:
            continue
        if event.name.startswith("module "):
            modules[event.name.removeprefix("module ")] += event.device_time_total * 1000 / steps
        elif event.name.startswith("aten::"):
            operators[event.name] += event.self_device_time_total * 1000 / steps
    names = [path for path, _ in model.named_modules()]
    return {"operators": operators, "modules": modules, "flops": counter.get_total_flops(), "names": names}


def main():
    torch.optim.AdamW([torch.zeros(1, requires_grad=True)])  # Its first use imports much.
    if "GPU_TURN" in os.environ:
        fcntl.flock(os.open(os.environ["GPU_TURN"], os.O_RDONLY | os.O_CREAT), fcntl.LOCK_EX)
    if sys.argv[1] == "reference":
        print(json.dumps(reference(sys.argv[2])))
        return
    model, step = prepare(sys.argv[1])
    for _ in range(int(sys.argv[2])):
        step()
        torch.cuda.synchronize()
    print("peak allocated:", torch.cuda.max_memory_allocated())
    print("peak reserved:", torch.cuda.max_memory_reserved())
    print("model:", sum(tensor.nbytes for tensor in (*model.parameters(), *model.buffers())))


if __name__ == "__main__":
    main()
