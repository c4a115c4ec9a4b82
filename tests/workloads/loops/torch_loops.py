"""PyTorch programs with no marks and a known number of steps. cases.json lists them.

Usage: torch_loops.py NAME
"""

import random
import sys

import torch
from torch import nn
from torch.nn import functional


def mlp(*widths):
    parts = []
    for inputs, outputs in zip(widths, widths[1:], strict=False):
        parts += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*parts[:-1]).cuda()


def update(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def epochs_with_validation():
    def loader(count, shuffle):
        data = torch.utils.data.TensorDataset(torch.randn(count, 784), torch.randint(10, (count,)))
        return torch.utils.data.DataLoader(data, batch_size=128, shuffle=shuffle)

    # 40 batches, the last one short.
    training, validation = loader(5000, True), loader(1000, False)
    model = mlp(784, 512, 256, 10)
    optimizer = torch.optim.Adam(model.parameters())
    for epoch in range(4):
        for inputs, labels in training:
            update(optimizer, functional.cross_entropy(model(inputs.cuda()), labels.cuda()))
        with torch.no_grad():
            correct = sum((model(x.cuda()).argmax(1) == y.cuda()).sum().item() for x, y in validation)
        print(f"epoch {epoch}: {correct} correct")


def gradient_accumulation():
    layer = nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    model = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    for _ in range(18):
        for _ in range(4):
            inputs = torch.randn(8, 64, 256, device="cuda")
            (functional.mse_loss(model(inputs), inputs) / 4).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()


def llama_generate():
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=2000,
        hidden_size=256,
        intermediate_size=512,
        num_hidden_layers=3,
        num_attention_heads=4,
        num_key_value_heads=4,
    )
    model = LlamaForCausalLM(config).cuda().eval()
    prompt = torch.randint(3, 2000, (1, 24)).cuda()
    tokens = model.generate(
        prompt,
        attention_mask=torch.ones_like(prompt),
        min_new_tokens=56,
        max_new_tokens=56,
        do_sample=False,
        pad_token_id=0,
    )
    print(f"{tokens.shape[1] - prompt.shape[1]} new tokens")


class DecoderLayer(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed_forward = mlp(width, 4 * width, width)

    def forward(self, x, cache):
        parts = self.project(self.first_norm(x)).chunk(3, dim=-1)
        query, key, value = (part.unflatten(-1, (4, -1)).transpose(1, 2) for part in parts)
        if cache is not None:
            key, value = torch.cat([cache[0], key], dim=2), torch.cat([cache[1], value], dim=2)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=cache is None)
        x = x + self.merge(attended.transpose(1, 2).flatten(2))
        return x + self.feed_forward(self.second_norm(x)), (key, value)


@torch.no_grad()
def serve_requests():
    embedding, head = nn.Embedding(1000, 256).cuda(), nn.Linear(256, 1000).cuda()
    layers = [DecoderLayer(256).cuda() for _ in range(4)]
    for prompt_length, new_tokens in [(12, 21), (40, 9), (7, 34), (25, 16), (60, 27)]:
        tokens = torch.randint(1000, (1, prompt_length)).cuda()
        caches = [None] * len(layers)
        answer = []
        for _ in range(new_tokens):
            x = embedding(tokens)
            for index, layer in enumerate(layers):
                x, caches[index] = layer(x, caches[index])
            tokens = torch.multinomial(head(x[:, -1]).softmax(-1), 1)
            answer.append(tokens.item())
        print(answer)


def bert_fine_tuning():
    from transformers import BertConfig, BertForSequenceClassification

    config = BertConfig(
        vocab_size=3000, hidden_size=128, num_hidden_layers=2, num_attention_heads=2, intermediate_size=512
    )
    model = BertForSequenceClassification(config).cuda().train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5)
    for step in range(1, 43):
        # Each batch is padded to its longest text.
        lengths = torch.randint(8, random.randint(24, 160), (16,))
        mask = (torch.arange(int(lengths.max())) < lengths[:, None]).long()
        tokens = torch.randint(1, 3000, mask.shape) * mask
        labels = torch.randint(2, (16,))
        loss = model(input_ids=tokens.cuda(), attention_mask=mask.cuda(), labels=labels.cuda()).loss
        update(optimizer, loss)
        if step % 10 == 0:
            print(f"{step}: loss {loss.item():.3f}")


def resnet_then_evaluation():
    import timm

    torch.backends.cudnn.benchmark = True
    model = timm.create_model("resnet18", pretrained=False, num_classes=10)
    model = model.cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    def batch_loss():
        images = torch.randn(32, 3, 64, 64).cuda().contiguous(memory_format=torch.channels_last)
        with torch.autocast("cuda", dtype=torch.bfloat16):
            return functional.cross_entropy(model(images), torch.randint(10, (32,)).cuda())

    for _ in range(26):
        update(optimizer, batch_loss())
    model.eval()
    with torch.no_grad():
        print(f"loss {sum(batch_loss().item() for _ in range(8)) / 8:.3f}")


@torch.no_grad()
def vit_with_prefetch():
    import timm

    model = timm.create_model("vit_tiny_patch16_224", pretrained=False).cuda().half().eval()
    batches = [torch.randn(16, 3, 224, 224).half().pin_memory() for _ in range(4)]
    main, side = torch.cuda.current_stream(), torch.cuda.Stream()

    def prefetch(index):
        with torch.cuda.stream(side):
            return batches[index % len(batches)].cuda(non_blocking=True)

    count, predictions = 45, []
    upcoming = prefetch(0)
    for index in range(count):
        main.wait_stream(side)
        images = upcoming
        images.record_stream(main)
        if index + 1 < count:
            upcoming = prefetch(index + 1)
        predictions.append(model(images).argmax(1))
    print(f"{len(torch.cat(predictions).cpu())} images")


def wasserstein_gan():
    generator, critic = mlp(32, 256, 256, 64), mlp(64, 256, 256, 1)
    generator_optimizer = torch.optim.RMSprop(generator.parameters(), lr=5e-5)
    critic_optimizer = torch.optim.RMSprop(critic.parameters(), lr=5e-5)

    def fake():
        return generator(torch.randn(256, 32, device="cuda"))

    for _ in range(33):
        for _ in range(5):
            real = torch.randn(256, 64).cuda()
            update(critic_optimizer, critic(fake().detach()).mean() - critic(real).mean())
            for parameter in critic.parameters():
                parameter.data.clamp_(-0.01, 0.01)
        update(generator_optimizer, -critic(fake()).mean())


def recurrent_lengths():
    cell, head = nn.GRUCell(64, 256).cuda(), nn.Linear(256, 5).cuda()
    optimizer = torch.optim.Adam([*cell.parameters(), *head.parameters()])
    for _ in range(38):
        sequence = torch.randn(random.randint(6, 24), 32, 64).cuda()
        state = torch.zeros(32, 256, device="cuda")
        for inputs in sequence:
            state = cell(inputs, state)
        update(optimizer, functional.cross_entropy(head(state), torch.randint(5, (32,)).cuda()))


def graphed_training():
    model = mlp(512, 1024, 1024, 16)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    inputs, targets = torch.randn(256, 512, device="cuda"), torch.randn(256, 16, device="cuda")
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            update(optimizer, functional.mse_loss(model(inputs), targets))
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    optimizer.zero_grad()
    with torch.cuda.graph(graph):
        loss = functional.mse_loss(model(inputs), targets)
        loss.backward()
        optimizer.step()
    for step in range(1, 151):
        inputs.copy_(torch.randn(256, 512))
        targets.copy_(torch.randn(256, 16))
        graph.replay()
        if step % 25 == 0:
            print(f"{step}: loss {loss.item():.3f}")


PROGRAMS = {
    program.__name__: program
    for program in (
        epochs_with_validation,
        gradient_accumulation,
        llama_generate,
        serve_requests,
        bert_fine_tuning,
        resnet_then_evaluation,
        vit_with_prefetch,
        wasserstein_gan,
        recurrent_lengths,
        graphed_training,
    )
}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in PROGRAMS:
        sys.exit(__doc__)
    random.seed(0)
    torch.manual_seed(0)
    PROGRAMS[sys.argv[1]]()
    torch.cuda.synchronize()
