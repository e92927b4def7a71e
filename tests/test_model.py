import dataclasses

import pytest
import torch
import torch.nn.functional as F
from helpers import scrambled, tiny
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from mtparity.config.train import train_config
from mtparity.model.attention import attend, attend_fused, rotary_turns, rotate
from mtparity.model.cache import Cache
from mtparity.model.decode import greedy_chains
from mtparity.model.gpt import GPT
from mtparity.task.parity import Parity
from mtparity.training import gradients
from mtparity.training.evaluation import Evaluator
from mtparity.training.gradients import Gradients
from mtparity.training.hardware import choose_hardware

VARIANTS = [
    {"model.positions": "rotary"},
    {"model.positions": "learned"},
    {"model.positions": "alibi"},
    {"model.depth": 1},
    {"mode": "e2e"},
    {"thinkers.pool": 3, "thinkers.identities": "given"},
]


def loss_from(logits, chains):
    return F.cross_entropy(logits[:, -chains.size(1) :].flatten(0, 1), chains.flatten())


def plain_logits(model, config, bits, identities):
    """The model with no table, no skipped positions and no fused attention."""
    length, heads = bits.size(1), config.model.heads
    h = model.tokens[bits] + model.positions[:length]
    if identities is not None:
        added = model.thinkers(identities)[:, None]
        h = torch.cat([h[:, : config.d - 1], h[:, config.d - 1 :] + added], dim=1)
    distance = torch.arange(length)[:, None] - torch.arange(length)
    for layer, block in enumerate(model.blocks):
        q, k, v = block.project(h, None, length)
        if config.model.positions == "rotary":
            half = q.size(-1) // 2
            angles = torch.arange(length)[:, None] * 10_000 ** (-torch.arange(half) / half)
            q, k = (torch.complex(*x.chunk(2, -1)) * torch.exp(1j * angles) for x in (q, k))
        scores = (q @ k.mH).real / config.model.head_width**0.5
        if config.model.positions == "alibi" and layer == 0:
            scores = scores - torch.stack([distance / 2**head for head in range(heads)])
        h = block.mix(h, scores.masked_fill(distance < 0, -torch.inf).softmax(-1) @ v)
    return model.head(model.final_norm(h))


def assert_tuned_equals_plain(config, compiled=False):
    model, batch = scrambled(config), Parity(config).batch(0, config.batch_size)
    bits = torch.cat([batch.inputs, batch.chains[:, :-1]], dim=1)
    loss = loss_from(plain_logits(model, config, bits, batch.identities), batch.chains)
    expected = torch.autograd.grad(loss, list(model.parameters()))
    tuned = Gradients(model, config, choose_hardware(config))
    if compiled:
        tuned.compile(batch)
        assert tuned.compiled
    assert_close(tuned(batch), loss)
    assert_close([p.grad for p in model.parameters()], list(expected), rtol=1e-4, atol=1e-5)


def test_logits_and_gradients_equal_hugging_faces_gpt2():
    from peer import as_gpt2, gpt2

    config = tiny(d=12, k=6, precision="fp32", **{"model.positions": "learned", "model.depth": 4})
    model, batch = scrambled(config), Parity(config).batch(0, config.batch_size)
    reference = gpt2(config, model)
    bits = torch.cat([batch.inputs, batch.chains[:, :-1]], dim=1)
    logits = reference(bits).logits
    assert_close(model(bits), logits, rtol=1e-4, atol=1e-4)

    loss_from(logits, batch.chains).backward()
    Gradients(model, config, choose_hardware(config))(batch)
    ours = as_gpt2({name: p.grad for name, p in model.named_parameters()}, depth=4)
    theirs = {name: p.grad for name, p in reference.named_parameters()}
    assert_close(ours, theirs, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_tuned_step_equals_the_plain_one(variant, monkeypatch):
    monkeypatch.setitem(gradients.MICRO_BATCH_ACTIVATIONS, "cpu", 20_000)  # pieces of 4, 4, 4, 1
    assert_tuned_equals_plain(tiny(batch_size=13, precision="fp32", **variant))


def test_the_compiled_step_equals_the_plain_one():
    if choose_hardware(tiny()).compile_from is None:
        pytest.skip("no C++ compiler")
    assert_tuned_equals_plain(tiny(d=70, k=8, batch_size=4, precision="fp32"), compiled=True)


def test_gradients_do_not_depend_on_the_number_of_cores():
    config, found = tiny(), []
    for threads in (1, 3):
        model = scrambled(config)
        hardware = dataclasses.replace(choose_hardware(config), threads=threads)
        with hardware.in_use():
            Gradients(model, config, hardware)(Parity(config).batch(0, 16))
        found.append([p.grad for p in model.parameters()])
    assert_close(*found, rtol=0, atol=0)


def test_bf16_decodes_much_like_fp32():
    scores = [
        Evaluator(scrambled(config), config, choose_hardware(config))()
        for config in (tiny(precision="fp32"), tiny(precision="bf16"))
    ]
    assert scores[1] == pytest.approx(scores[0], abs=0.1)


def test_bf16_gradients_are_close_to_fp32():
    found = []
    for precision in ("fp32", "bf16"):
        config = tiny(precision=precision)
        model = scrambled(config)
        Gradients(model, config, choose_hardware(config))(Parity(config).batch(0, 16))
        found.append(torch.cat([p.grad.flatten() for p in model.parameters()]))
    assert 0 < (found[0] - found[1]).norm() < 0.05 * found[0].norm()


@given(st.just(1) | st.integers(1, 500), st.integers(0, 100), st.integers(0, 20), st.booleans())
def test_written_out_attention_equals_fused_attention(queries, earlier, spare, alibi):
    rng, length = torch.Generator().manual_seed(queries), earlier + queries
    q, k, v = torch.randn(3, 2, 2, length + spare, 8, generator=rng)
    expected = attend_fused(q, k, v, alibi)[:, :, earlier:length]
    q = q[:, :, earlier:length]
    assert_close(attend(q, k, v, length, alibi), expected, rtol=1e-4, atol=1e-5)
    fused = attend_fused(q, k[:, :, :length], v[:, :, :length], alibi)
    assert_close(fused, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("variant", VARIANTS[:3] + VARIANTS[-1:])
def test_a_fork_reads_both_values_of_the_next_bit(variant):
    config = tiny(d=10, k=8, **variant)
    model, (inputs, chains, identities) = scrambled(config), Parity(config).batch(0, 16)
    bits, cache = torch.cat([inputs, chains[:, :3]], dim=1), Cache(20)
    with torch.no_grad():
        model(inputs, identities, cache=cache)
        forked = torch.cat([chains[:, :1], torch.arange(2).expand(16, 2)], dim=1)
        logits = model(forked, identities, cache=cache, fork=True)
        cache.choose(chains[:, 1:2])
        chosen = logits[torch.arange(16), 1 + chains[:, 1]]
        found = [logits[:, 0], chosen, model(chains[:, 2:3], identities, cache=cache)[:, 0]]
    expected = plain_logits(model, config, bits, identities)[:, -3:]
    assert_close(torch.stack(found, dim=1), expected, rtol=1e-4, atol=1e-5)


def test_rotary_scores_depend_only_on_distance():
    q, k = torch.randn(2, 1, 16, generator=torch.Generator().manual_seed(0)).expand(2, 40, 16)
    turns = rotary_turns(40, 16, 10_000)
    scores = rotate(q, turns) @ rotate(k, turns).T
    assert_close(scores[1:, 1:], scores[:-1, :-1], rtol=1e-4, atol=1e-5)
    assert scores[0].std() > 0.1


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("k", [7, 8])  # the last pass writes two bits, or one
def test_cached_decoding_equals_naive_decoding(variant, k):
    config = tiny(d=10, k=k, **variant)
    model = scrambled(config)
    inputs, _, identities = Parity(config).batch(0, 64)
    with torch.no_grad():  # centre the two logits, or an untrained model writes one bit only
        features = []
        hook = model.final_norm.register_forward_hook(lambda *call: features.append(call[2]))
        model(inputs, identities)
        hook.remove()
        model.final_norm.bias -= features[0][:, -1].mean(dim=0)
    bits = inputs
    for _ in range(config.chain_length):
        logits = plain_logits(model, config, bits, identities)
        bits = torch.cat([bits, logits[:, -1:].argmax(-1)], dim=1)
    assert len(bits[:, 10:].unique(dim=0)) > 1
    assert torch.equal(greedy_chains(model, inputs, config.chain_length, identities), bits[:, 10:])


@pytest.mark.parametrize("positions", ["rotary", "learned", "alibi"])
def test_the_model_is_causal(positions):
    model = scrambled(tiny(**{"model.positions": positions}))
    bits = torch.randint(2, (4, 8), generator=torch.Generator().manual_seed(0))
    for position in range(8):
        changed = bits.clone()
        changed[:, position] ^= 1
        moved = (model(changed) - model(bits)).abs().amax(dim=(0, 2))
        assert not moved[:position].any() and moved[position] > 1e-4


def test_initial_weights_follow_gpt2_and_the_seed_alone():
    model = GPT(train_config())
    assert model.blocks[0].mlp_in.weight.std().item() == pytest.approx(0.02, rel=0.02)
    assert model.blocks[0].mlp_out.weight.std().item() == pytest.approx(0.02 / 8**0.5, rel=0.02)
    assert_close(model.state_dict(), GPT(train_config(mode="single")).state_dict(), rtol=0, atol=0)
