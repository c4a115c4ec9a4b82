"""PyTorch programs. Run one with: python second.py NAME slow|fast"""

from harness import DEVICE, TINY, Step, case, main, size

# isort: split
import itertools
from collections import deque

import torch
import torch.nn.functional as F
from torch import nn
from transformers import (
    BertForSequenceClassification,
    BertModel,
    LlamaConfig,
    LlamaForCausalLM,
    LlamaModel,
    OPTConfig,
    OPTForCausalLM,
)

from common import (
    Prefetcher,
    adamw,
    bert_config,
    build,
    mlp,
    pinned,
    randint,
    randn,
    update,
    vit,
)


def llama_config(width, ffn_width, layers, **options):
    width = size(width, 128)
    return LlamaConfig(
        vocab_size=8192,
        hidden_size=width,
        intermediate_size=size(ffn_width, 128),
        num_attention_heads=width // 128,
        num_hidden_layers=size(layers, 1),
        **options,
    )


@case()
def video_frame_tagging(fast: bool) -> Step:
    """Tags decoded full-HD video frames with a ViT."""
    model = vit(1024, 12).eval()
    clips = [randint(256, size(32, 2), size(1080, 32), size(1920, 32), 3, dtype=torch.uint8) for _ in range(2)]
    clips = itertools.cycle([pinned(clip) if fast else clip.cpu() for clip in clips])
    tags = []

    @torch.inference_mode()
    def step():
        frames = next(clips).to(DEVICE, non_blocking=True).permute(0, 3, 1, 2)
        frames = F.interpolate(frames.bfloat16(), size=(224, 224), mode="bilinear").div_(255)
        tags.append(model(frames).argmax(-1))

    return step


@case()
def teacher_feature_export(fast: bool) -> Step:
    """Brings a teacher's hidden states to the host, for later distillation."""
    model = build(BertModel, bert_config(1024, 6), add_pooling_layer=False).eval()
    tokens = randint(8192, size(64, 2), size(512, 8))
    shape = (*tokens.shape, model.config.hidden_size)
    slots = itertools.cycle([torch.zeros(shape, dtype=torch.bfloat16, pin_memory=fast and not TINY) for _ in range(4)])

    @torch.inference_mode()
    def step():
        next(slots).copy_(model(tokens).last_hidden_state, non_blocking=True)

    return step


@case()
def embedding_head_training(fast: bool) -> Step:
    """Trains a classifier head on embeddings streamed from host memory."""
    batch, width = size(65536, 8), size(2560, 16)
    model = build(mlp, width, width, width, 256)
    optimizer = adamw(model)
    shards = [pinned(randn(batch, width)) for _ in range(2)]
    labels = randint(256, batch)
    batches = Prefetcher(shards) if fast else (shard.to(DEVICE, non_blocking=True) for shard in itertools.cycle(shards))

    def step():
        update(optimizer, F.cross_entropy(model(next(batches)), labels))

    return step


@case()
def llama_passage_embedding(fast: bool) -> Step:
    """Embeds passages with a Llama whose feed-forward width is about 8/3 of its hidden size."""
    model = build(LlamaModel, llama_config(4096, 11008 if fast else 10923, 2, use_cache=False)).eval()
    tokens = randint(8192, size(24, 2), size(512, 8))
    embeddings = []

    @torch.inference_mode()
    def step():
        embeddings.append(F.normalize(model(tokens).last_hidden_state[:, -1]))

    return step


@case()
def llama_document_training(fast: bool) -> Step:
    """Trains a small Llama on long documents."""
    config = llama_config(1024, 2816, 4, use_cache=False, attn_implementation="sdpa" if fast else "eager")
    model = build(LlamaForCausalLM, config)
    optimizer = adamw(model)
    tokens = randint(8192, size(3, 1), size(4096, 8))

    def step():
        update(optimizer, model(tokens, labels=tokens).loss)

    return step


@case()
def sensor_forecast_training(fast: bool) -> Step:
    """Trains a hand-written transformer on long sensor recordings."""
    width = size(1024, 32)

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
            self.attention = nn.MultiheadAttention(width, 16, batch_first=True)
            self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

        def forward(self, x):
            h = self.attention_norm(x)
            x = x + self.attention(h, h, h, need_weights=not fast)[0]
            return x + self.mlp(self.mlp_norm(x))

    model = build(lambda: nn.Sequential(nn.Linear(64, width), Block(), Block(), Block(), nn.Linear(width, 64)))
    optimizer = adamw(model)
    past, future = (randn(size(4, 1), size(4096, 8), 64) for _ in range(2))

    def step():
        update(optimizer, F.mse_loss(model(past), future))

    return step


@case()
def llama_short_answers(fast: bool) -> Step:
    """Generates short greedy answers to long prompts."""
    model = build(LlamaForCausalLM, llama_config(4096, 11008, 2, eos_token_id=None, pad_token_id=0)).eval()
    prompts = randint(8191, size(16, 2), size(512, 8)) + 1
    mask = torch.ones_like(prompts)
    answers = []

    def step():
        answers.append(model.generate(prompts, attention_mask=mask, max_new_tokens=6, do_sample=False, use_cache=fast))

    return step


@case()
def search_result_reranking(fast: bool) -> Step:
    """Scores the candidates for one query with a cross-encoder."""
    model = build(BertForSequenceClassification, bert_config(1024, 4, num_labels=1)).eval()
    candidates = randint(8192, size(64, 3), size(384, 8))
    rankings = []

    @torch.inference_mode()
    def step():
        scores = [model(batch).logits for batch in candidates.split(len(candidates) if fast else 1)]
        rankings.append(torch.cat(scores).flatten().argsort(descending=True))

    return step


@case()
def support_ticket_training(fast: bool) -> Step:
    """Fine-tunes BERT on short messages of varying length."""
    model = build(BertForSequenceClassification, bert_config(1024, 3, num_labels=8))
    optimizer = adamw(model)
    batch = size(128, 2)
    lengths = torch.linspace(size(64, 4), size(128, 8), batch, device=DEVICE).long()
    padded_length = int(lengths.max()) if fast else size(512, 32)
    mask = (torch.arange(padded_length, device=DEVICE) < lengths[:, None]).long()
    tokens, labels = randint(8192, batch, padded_length) * mask, randint(8, batch)

    def step():
        update(optimizer, model(tokens, attention_mask=mask, labels=labels).loss)

    return step


@case()
def encoder_corpus_indexing(fast: bool) -> Step:
    """Embeds packed passages with a wide encoder."""
    model = build(BertModel, bert_config(5120, 2), add_pooling_layer=False).eval()
    tokens = randint(8192, size(48, 2), size(256, 8))
    index = []

    @torch.inference_mode()
    def step():
        index.append(F.normalize(model(tokens).last_hidden_state.mean(1)))

    return step


@case()
def opt_prompt_scoring(fast: bool) -> Step:
    """Picks the next token for long prompts with a slice of a large OPT."""
    width = size(7168, 128)
    config = OPTConfig(
        hidden_size=width,
        word_embed_proj_dim=width,
        ffn_dim=4 * width,
        num_attention_heads=width // 128,
        num_hidden_layers=2,
        use_cache=False,
    )
    model = build(OPTForCausalLM, config).eval()
    prompts = randint(config.vocab_size, size(8, 2), size(1024, 8))
    choices = []

    @torch.inference_mode()
    def step():
        choices.append(model(prompts, logits_to_keep=1).logits.argmax(-1))

    return step


@case()
def dense_prediction_head(fast: bool) -> Step:
    """Runs a wide convolutional head over backbone features."""
    width = size(2048, 8)

    def head():
        layers = []
        for _ in range(3):
            layers += [nn.Conv2d(width, width, 3, padding=1, bias=False), nn.ReLU(inplace=True)]
        return nn.Sequential(*layers, nn.Conv2d(width, 64, 1))

    model = build(head).eval().to(memory_format=torch.channels_last)
    features = randn(size(16, 1), width, size(64, 8), size(64, 8)).to(memory_format=torch.channels_last)
    masks = deque(maxlen=4)

    @torch.inference_mode()
    def step():
        masks.append(model(features).argmax(1))

    return step


if __name__ == "__main__":
    main("torch")
