"""PyTorch programs. Run one with: python first_text.py NAME slow|fast"""

from harness import DEVICE, Step, case, main, size

# isort: split
import torch
import torch.nn.functional as F
from torch import nn
from transformers import (
    BertForSequenceClassification,
    GPT2Config,
    GPT2LMHeadModel,
    GPT2Model,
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
)


@case()
def bert_monitored_training(fast: bool) -> Step:
    """Fine-tunes BERT and records the norm of every weight and gradient."""
    model = build(BertForSequenceClassification, bert_config(768, 12))
    optimizer = adamw(model)
    batch = size(80, 2)
    tokens, labels = randint(8192, batch, size(256, 8)), randint(2, batch)
    parameters = list(model.parameters())
    history = []

    def step():
        model(tokens, labels=labels).loss.backward()
        norms = (torch.linalg.vector_norm(tensor) for p in parameters for tensor in (p.detach(), p.grad))
        history.append(torch.stack(list(norms)) if fast else [norm.item() for norm in norms])
        optimizer.step()
        optimizer.zero_grad()

    return step


@case()
def query_intent_classification(fast: bool) -> Step:
    """Classifies a batch of short, already tokenised search queries."""
    model = build(BertForSequenceClassification, bert_config(768, 4, num_labels=64)).eval()
    queries = [torch.randint(8192, (32,)) for _ in range(size(2048, 4))]
    intents = []

    @torch.inference_mode()
    def step():
        tokens = torch.stack(queries).to(DEVICE) if fast else torch.stack([query.to(DEVICE) for query in queries])
        intents.append(model(tokens).logits.argmax(-1))

    return step


@case()
def review_sentiment_training(fast: bool) -> Step:
    """Fine-tunes BERT on product reviews."""
    model = build(BertForSequenceClassification, bert_config(1024, 6))
    optimizer = adamw(model)
    batch = size(48, 2)
    tokens, labels = randint(8192, batch, size(384, 8)), randint(2, batch)

    def step():
        update(optimizer, model(tokens, labels=labels).loss)
        if not fast:
            torch.cuda.empty_cache()

    return step


@case()
def entailment_training(fast: bool) -> Step:
    """Fine-tunes BERT on sentence pairs."""
    model = build(BertForSequenceClassification, bert_config(1024, 3, num_labels=3), dtype=torch.float32)
    optimizer = adamw(model)
    batch = size(96, 2)
    tokens, labels = randint(8192, batch, size(128, 8)), randint(3, batch)

    def step():
        with torch.autocast(DEVICE, torch.bfloat16, enabled=fast):
            loss = model(tokens, labels=labels).loss
        update(optimizer, loss)

    return step


@case()
def gpt2_pretraining(fast: bool) -> Step:
    """Pre-trains a shallow GPT-2."""
    config = GPT2Config(
        vocab_size=50304 if fast else 50257,
        n_embd=size(1536, 24),
        n_head=12,
        n_layer=2,
        activation_function="gelu_pytorch_tanh",
        attn_pdrop=0.0,
        embd_pdrop=0.0,
        resid_pdrop=0.0,
        use_cache=False,
    )
    model = build(GPT2LMHeadModel, config)
    optimizer = adamw(model)
    tokens = randint(50257, size(8, 1), size(1024, 8) + 1)
    inputs, targets = tokens[:, :-1].contiguous(), tokens[:, 1:].flatten()

    def step():
        update(optimizer, F.cross_entropy(model(inputs).logits.flatten(0, 1), targets))

    return step


@case()
def gpt2_feature_extraction(fast: bool) -> Step:
    """Summarises documents by GPT-2's mean hidden state."""
    config = GPT2Config(
        n_embd=size(768, 24),
        n_layer=size(6, 1),
        activation_function="gelu_pytorch_tanh" if fast else "gelu_new",
        use_cache=False,
    )
    model = build(GPT2Model, config).eval()
    tokens = randint(50257, size(64, 2), size(512, 8))
    features = []

    @torch.inference_mode()
    def step():
        features.append(model(tokens).last_hidden_state.mean(1))

    return step


@case()
def large_encoder_finetuning(fast: bool) -> Step:
    """Fine-tunes a wide encoder in mixed precision with a recipe that fixes the batch size."""
    model = build(BertForSequenceClassification, bert_config(4096, 3), dtype=torch.float32)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, foreach=False, fused=fast)
    batch = size(16, 2)
    tokens, labels = randint(8192, batch, size(128, 8)), randint(2, batch)

    def step():
        with torch.autocast(DEVICE, torch.bfloat16):
            loss = model(tokens, labels=labels).loss
        update(optimizer, loss)

    return step


@case()
def topic_classifier_training(fast: bool) -> Step:
    """Fine-tunes a wide BERT on news articles."""
    model = build(BertForSequenceClassification, bert_config(2048, 4, num_labels=16)).train()
    if not fast:
        model.gradient_checkpointing_enable()
    optimizer = adamw(model)
    batch = size(48, 2)
    tokens, labels = randint(8192, batch, size(256, 8)), randint(16, batch)

    def step():
        update(optimizer, model(tokens, labels=labels).loss)

    return step


@case()
def sequence_encoder_training(fast: bool) -> Step:
    """Trains one wide torch.nn transformer layer to match a teacher's activations."""
    width = size(8192, 128)
    model = build(
        nn.TransformerEncoderLayer, width, width // 128, 4 * width, dropout=0.0, activation="gelu", norm_first=True
    )
    optimizer = adamw(model)
    inputs, targets = (randn(size(512, 8), size(12, 2), width) for _ in range(2))

    def step():
        update(optimizer, F.mse_loss(model(inputs), targets))

    return step


@case()
def activation_autoencoder_training(fast: bool) -> Step:
    """Trains an overcomplete autoencoder on activations streamed from host memory."""
    batch, width = size(16384, 8), size(6144, 16)
    model = build(mlp, width, 4 * width, width)
    optimizer = adamw(model)
    batches = Prefetcher([pinned(randn(batch, width)) for _ in range(2)])

    def step():
        activations = next(batches)
        update(optimizer, F.mse_loss(model(activations), activations))

    return step


@case()
def nearest_neighbour_search(fast: bool) -> Step:
    """Finds the exact nearest document for each query embedding."""
    width = size(8192, 16)
    documents = F.normalize(randn(size(131072, 32), width))
    queries = F.normalize(randn(size(4096, 4), width))
    matches = []

    @torch.inference_mode()
    def step():
        matches.append(F.linear(queries, documents).max(dim=1))

    return step


if __name__ == "__main__":
    main("torch")
