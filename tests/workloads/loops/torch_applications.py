"""More PyTorch programs with no marks and a known number of steps. more_cases.json lists them.

Usage: torch_applications.py NAME
"""

import random
import sys

import torch
import triton
import triton.language as tl
from torch import nn
from torch.nn import functional
from torch_loops import mlp, update


def gpt_pretraining():
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config(vocab_size=4096, n_embd=256, n_layer=2, n_head=4, bos_token_id=0, eos_token_id=0)
    model = GPT2LMHeadModel(config).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=True)
    scaler = torch.amp.GradScaler("cuda")

    def batch_loss():
        tokens = torch.randint(1, 4096, (8, 128)).pin_memory().cuda(non_blocking=True)
        with torch.autocast("cuda", dtype=torch.float16):
            return model(input_ids=tokens, labels=tokens, use_cache=False).loss

    for step in range(34):
        if step % 12 == 0:
            model.eval()
            with torch.no_grad():
                print(f"{step}: validation loss {sum(batch_loss().item() for _ in range(4)) / 4:.3f}")
            model.train()
        scaler.scale(batch_loss()).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()


class LowRankAdapter(nn.Module):
    def __init__(self, base):
        super().__init__()
        self.base = base
        self.down, self.up = nn.Linear(base.in_features, 8, bias=False), nn.Linear(8, base.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, x):
        return self.base(x) + 2 * self.up(self.down(x))


def lora_fine_tuning():
    from transformers import Qwen2Config, Qwen2ForCausalLM

    sizes = {"vocab_size": 4000, "hidden_size": 256, "intermediate_size": 768, "num_hidden_layers": 2}
    model = Qwen2ForCausalLM(Qwen2Config(**sizes, num_attention_heads=4, num_key_value_heads=2)).requires_grad_(False)
    for layer in model.model.layers:
        layer.self_attn.q_proj = LowRankAdapter(layer.self_attn.q_proj)
        layer.self_attn.v_proj = LowRankAdapter(layer.self_attn.v_proj)
    model = model.cuda().bfloat16().train()
    model.gradient_checkpointing_enable(gradient_checkpointing_kwargs={"use_reentrant": False})
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=2e-4)
    for step in range(1, 28):
        tokens = torch.randint(4000, (4, 8 * random.randint(6, 32))).cuda()
        loss = model(input_ids=tokens, labels=tokens, use_cache=False).loss
        update(optimizer, loss)
        if step % 5 == 0:
            print(f"{step}: loss {loss.item():.3f}")


def distillation():
    import timm

    teacher = timm.create_model("resnet34", pretrained=False, num_classes=100).cuda().eval()
    student = timm.create_model("mobilenetv3_small_100", pretrained=False, num_classes=100).cuda()
    optimizer = torch.optim.SGD(student.parameters(), lr=0.01, momentum=0.9)
    for epoch in range(2):
        total = torch.zeros((), device="cuda")
        for _ in range(8):
            images = torch.randn(16, 3, 96, 96).cuda()
            if random.random() < 0.5:
                images = images.flip(3)
            with torch.no_grad():
                targets = (teacher(images) / 4).softmax(1)
            loss = functional.cross_entropy(student(images) / 4, targets)
            update(optimizer, loss)
            total += loss.detach()
        print(f"epoch {epoch}: loss {total.item() / 8:.3f}")


def beam_translation():
    from transformers import T5Config, T5ForConditionalGeneration

    config = T5Config(vocab_size=3000, d_model=256, d_ff=512, num_layers=2, num_heads=4, decoder_start_token_id=0)
    model = T5ForConditionalGeneration(config).cuda().eval()
    source = torch.randint(2, 3000, (6, 30)).cuda()
    settings = {"num_beams": 4, "min_new_tokens": 37, "max_new_tokens": 37, "decoder_start_token_id": 0}
    tokens = model.generate(source, attention_mask=torch.ones_like(source), **settings)
    print(f"{tokens.shape[1] - 1} new tokens")


@torch.inference_mode()
def embed_corpus():
    from transformers import DistilBertConfig, DistilBertModel

    config = DistilBertConfig(vocab_size=5000, dim=384, n_layers=4, n_heads=6, hidden_dim=1536)
    model = DistilBertModel(config).cuda().half().eval()
    vectors = []
    # 47 batches, from the longest texts to the shortest.
    for lengths in torch.randint(6, 200, (1490,)).sort(descending=True).values.split(32):
        mask = (torch.arange(int(lengths.max())) < lengths[:, None]).long().cuda()
        states = model(input_ids=torch.randint(1, 5000, mask.shape).cuda(), attention_mask=mask).last_hidden_state
        vectors.append(functional.normalize((states * mask[..., None]).sum(1).float(), dim=1).cpu())
    index = torch.cat(vectors).cuda()
    print((index[:4] @ index.T).topk(3).indices.tolist())


@torch.no_grad()
def diffusion_sampling():
    def block(inputs, outputs, stride=1):
        return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.GroupNorm(8, outputs), nn.SiLU()).cuda()

    first, down, middle, up = block(4, 64), block(64, 128, 2), block(128, 128), block(192, 64)
    attention, clock = nn.MultiheadAttention(128, 4, batch_first=True).cuda(), mlp(1, 128, 128)
    last = nn.Conv2d(64, 4, 3, padding=1).cuda()
    decoder = nn.Sequential(block(4, 64), nn.Upsample(scale_factor=4), block(64, 32), nn.Conv2d(32, 3, 1)).cuda()

    def predict_noise(x, time, context):
        skip = first(x)
        x = down(skip) + clock(torch.tensor([[time]], device="cuda"))[..., None, None]
        attended = attention(x.flatten(2).transpose(1, 2), context, context, need_weights=False)[0]
        x = middle(x + attended.transpose(1, 2).reshape(x.shape))
        return last(up(torch.cat([functional.interpolate(x, scale_factor=2.0), skip], 1)))

    # DDIM with classifier-free guidance.
    context = mlp(64, 256, 128)(torch.randn(4, 20, 64).cuda())
    levels = torch.linspace(0.02, 0.999, 51).tolist()
    x = torch.randn(2, 4, 64, 64, device="cuda")
    for now, following in zip(levels, levels[1:], strict=False):
        plain, prompted = predict_noise(torch.cat([x, x]), now, context).chunk(2)
        noise = plain + 7.5 * (prompted - plain)
        clean = ((x - (1 - now) ** 0.5 * noise) / now**0.5).clamp(-1, 1)
        x = following**0.5 * clean + (1 - following) ** 0.5 * noise
    print(decoder(x).mul(255).clamp(0, 255).byte().cpu().shape)


def proximal_policy():
    actor, critic = mlp(8, 64, 64, 4), mlp(8, 64, 64, 1)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=3e-4)
    state, moves = torch.randn(512, 8, device="cuda"), 0.1 * torch.randn(4, 8, device="cuda")
    for iteration in range(12):
        with torch.no_grad():
            rollout, rewards = [], []
            for _ in range(16):
                logs = actor(state).log_softmax(1)
                action = torch.multinomial(logs.exp(), 1)
                rollout.append((state, action, logs.gather(1, action), critic(state)))
                state = 0.98 * state + moves[action[:, 0]]
                rewards.append(-state.norm(dim=1, keepdim=True))
            returns = [critic(state)]
            for reward in reversed(rewards):
                returns.insert(0, reward + 0.9 * returns[0])
            states, actions, old_logs, values = (torch.cat(column) for column in zip(*rollout, strict=True))
            targets = torch.cat(returns[:-1])
            advantages = (targets - values) / (targets - values).std()
        for _ in range(2):
            for rows in torch.randperm(len(states), device="cuda").chunk(4):
                seen, gain = states[rows], advantages[rows]
                ratio = (actor(seen).log_softmax(1).gather(1, actions[rows]) - old_logs[rows]).exp()
                loss = -torch.minimum(ratio * gain, ratio.clamp(0.8, 1.2) * gain).mean()
                update(optimizer, loss + functional.mse_loss(critic(seen), targets[rows]))
        print(f"{iteration}: return {targets.mean().item():.3f}")


def click_prediction():
    sizes = [200_000, 50_000, 10_000, 3000, 500, 40]
    tables = nn.ModuleList(nn.EmbeddingBag(size, 32, mode="mean") for size in sizes).cuda()
    bottom, top = mlp(13, 128, 32), mlp(32 + 7 * 7, 256, 64, 1)
    optimizer = torch.optim.Adagrad([*tables.parameters(), *bottom.parameters(), *top.parameters()], lr=0.01)
    for step in range(1, 45):
        features = [bottom(torch.randn(1024, 13).cuda())]
        for table, size in zip(tables, sizes, strict=True):
            counts = torch.randint(1, 5, (1024,))
            features.append(table(torch.randint(size, (int(counts.sum()),)).cuda(), (counts.cumsum(0) - counts).cuda()))
        stacked = torch.stack(features, 1)
        logits = top(torch.cat([features[0], (stacked @ stacked.transpose(1, 2)).flatten(1)], 1))
        loss = functional.binary_cross_entropy_with_logits(logits, (torch.rand(1024, 1) < 0.2).float().cuda())
        update(optimizer, loss)
        if step % 8 == 0:
            print(f"{step}: loss {loss.item():.3f}")


def node_classification():
    nodes = 20_000
    sources, targets = torch.randint(nodes, (2, 150_000)).cuda()
    features, labels = torch.randn(nodes, 128).cuda(), torch.randint(7, (nodes,)).cuda()
    degrees = torch.bincount(targets, minlength=nodes)[:, None] + 1
    layers = nn.ModuleList([nn.Linear(128, 64), nn.Linear(64, 7)]).cuda()
    optimizer = torch.optim.Adam(layers.parameters(), lr=0.01, weight_decay=5e-4)

    def convolve(x):
        return x.index_add(0, targets, x.index_select(0, sources)) / degrees

    def predict(training):
        return convolve(layers[1](functional.dropout(convolve(layers[0](features)).relu(), 0.5, training)))

    for epoch in range(90):
        update(optimizer, functional.cross_entropy(predict(True)[:12_000], labels[:12_000]))
        with torch.no_grad():
            print(f"{epoch}: accuracy {(predict(False).argmax(1) == labels)[12_000:].float().mean().item():.3f}")


def compiled_autoencoder():
    encoder, decoder = mlp(768, 512, 128), mlp(64, 512, 768)
    optimizer = torch.optim.AdamW([*encoder.parameters(), *decoder.parameters()], fused=True)

    @torch.compile(options={"triton.autotune_pointwise": False})
    def loss_of(x):
        mean, log_variance = encoder(x).chunk(2, dim=1)
        code = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        divergence = (mean**2 + log_variance.exp() - log_variance - 1).mean()
        return functional.mse_loss(decoder(code).sigmoid(), x) + 0.1 * divergence

    data = torch.rand(16_384, 768).cuda()
    for step in range(1, 131):
        loss = loss_of(data[torch.randint(len(data), (512,), device="cuda")])
        update(optimizer, loss)
        if step % 20 == 0:
            print(f"{step}: loss {loss.item():.3f}")


@triton.autotune(configs=[triton.Config({}, num_warps=warps) for warps in (2, 8)], key=["width"])
@triton.jit
def add_and_normalize(first, second, result, width, block: tl.constexpr):
    places = tl.program_id(0) * width + tl.arange(0, block)
    inside = tl.arange(0, block) < width
    x = tl.load(first + places, mask=inside, other=0.0).to(tl.float32)
    x += tl.load(second + places, mask=inside, other=0.0).to(tl.float32)
    tl.store(result + places, (x / tl.sqrt(tl.sum(x * x, axis=0) / width + 1e-6)).to(tl.float16), mask=inside)


@torch.no_grad()
def triton_inference():
    layers = [mlp(1024, 4096, 1024).half() for _ in range(6)]
    inputs = torch.randn(2048, 1024).half().cuda()

    def run(batches):
        for _ in range(batches):
            x = inputs
            for layer in layers:
                result = torch.empty_like(x)
                add_and_normalize[(len(x),)](x, layer(x), result, 1024, block=1024)
                x = result

    run(10)
    begin, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    torch.cuda.synchronize()
    begin.record()
    run(100)
    end.record()
    end.synchronize()
    print(f"{begin.elapsed_time(end) / 100:.3f} ms a batch")


PROGRAMS = {
    program.__name__: program
    for program in (
        gpt_pretraining,
        lora_fine_tuning,
        distillation,
        beam_translation,
        embed_corpus,
        diffusion_sampling,
        proximal_policy,
        click_prediction,
        node_classification,
        compiled_autoencoder,
        triton_inference,
    )
}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in PROGRAMS:
        sys.exit(__doc__)
    random.seed(0)
    torch.manual_seed(0)
    PROGRAMS[sys.argv[1]]()
    torch.cuda.synchronize()
