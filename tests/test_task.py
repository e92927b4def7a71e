import itertools
import math
from collections import Counter, defaultdict

import pytest
import torch
from helpers import tiny
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mtparity.errors import UserError
from mtparity.task import thinkers
from mtparity.task.ceiling import bayes_accuracy
from mtparity.task.floor import answer_noise, loss_floor
from mtparity.task.parity import Parity, increments
from mtparity.task.pool import AllOrders, FixedPool

sizes = st.integers(1, 12).flatmap(lambda d: st.tuples(st.just(d), st.integers(1, d)))


def chain_of(x, order):
    bit, chain = 0, []
    for position in order:
        bit ^= x[position]
        chain.append(bit)
    return chain


def rng():
    return torch.Generator().manual_seed(0)


@given(sizes, st.integers(0, 2**62), st.integers(0, 10**6))
def test_chains_match_plain_python(size, seed, step):
    d, k = size
    tasks = [Parity(tiny(d=d, k=k, seed=seed, mode=mode)) for mode in ("single", "multi", "e2e")]
    single, multi, e2e = (task.batch(step, 8) for task in tasks)
    order = tasks[0].pool.orders[0].tolist()
    assert all(task.support.tolist() == sorted(set(order)) for task in tasks) and len(order) == k
    assert torch.equal(single.inputs, multi.inputs) and torch.equal(single.inputs, e2e.inputs)
    for row, x in enumerate(single.inputs.tolist()):
        expected = chain_of(x, order)
        assert single.chains[row].tolist() == expected
        assert e2e.chains[row].tolist() == expected[-1:]
        # Some order writes a chain exactly if its steps read the support's bits, rearranged.
        chain = multi.chains[row].tolist()
        read = [a ^ b for a, b in zip([0, *chain], chain, strict=False)]
        assert sorted(read) == sorted(x[position] for position in order)


def test_a_batch_is_a_function_of_seed_and_step():
    def batch(seed, step):
        return torch.cat(Parity(tiny(seed=seed)).batch(step, 64)[:2], dim=1)

    assert torch.equal(batch(0, 7), batch(0, 7))
    assert not torch.equal(batch(0, 7), batch(0, 8))
    assert not torch.equal(batch(0, 8), batch(1, 7))


@pytest.mark.parametrize("pool", ["all", 24])
def test_orders_are_uniform_over_all_permutations(pool):
    task = Parity(tiny(k=4, thinkers={"pool": pool}))
    counts = Counter(map(tuple, task.pool.draw(24_000, rng()).orders.tolist()))
    assert set(counts) == set(itertools.permutations(task.support.tolist()))
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3


@pytest.mark.parametrize("choice", ["uniform", "zeros_first", "adversary"])
def test_a_pool_of_one_is_single(choice):
    pooled = Parity(tiny(noise=0.1, thinkers={"pool": 1, "choice": choice}))
    single = Parity(tiny(noise=0.1, mode="single"))
    assert torch.equal(pooled.batch(3, 100).chains, single.batch(3, 100).chains)


@pytest.mark.parametrize("choice", ["uniform", "zeros_first", "adversary"])
def test_identities_name_the_thinker_that_wrote_the_chain(choice):
    task = Parity(tiny(k=5, thinkers={"pool": 7, "choice": choice, "identities": "given"}))
    for x, chain, identity in zip(*task.batch(0, 100), strict=True):
        assert chain.tolist() == chain_of(x.tolist(), task.pool.orders[identity].tolist())
    assert Parity(tiny(thinkers={"pool": 4})).batch(0, 4).identities is None


def test_best_order_matches_brute_force():
    support = torch.tensor([1, 2, 4, 5])
    every = FixedPool(torch.tensor(list(itertools.permutations(support.tolist()))))
    weights = torch.randn(50, 10, generator=rng()).split([6, 4], dim=1)
    assert torch.equal(AllOrders(support).best(*weights).orders, every.best(*weights).orders)


def test_zeros_first_sorts_the_increments():
    steps = increments(Parity(tiny(k=6, thinkers={"choice": "zeros_first"})).batch(0, 50).chains)
    assert torch.equal(steps, steps.sort(dim=1).values)


def test_the_adversary_hides_which_step_reads_which_bit():
    def leak(choice):
        task = Parity(tiny(d=30, k=15, thinkers={"choice": choice}))
        inputs, chains, _ = task.batch(0, 1024)
        correlation = (1.0 - 2 * increments(chains)).T @ (1.0 - 2 * inputs)
        return correlation.var(dim=0).mean()

    assert leak("adversary") < leak("uniform") / 4


def test_a_new_kind_of_thinker_is_one_function(monkeypatch):
    monkeypatch.setitem(thinkers.KINDS, "ones_first", None)  # removed again after the test

    @thinkers.kind
    def ones_first(inputs, pool, rng):
        return thinkers.zeros_first(1 - inputs, pool, rng)

    steps = increments(Parity(tiny(thinkers={"choice": "ones_first"})).batch(0, 50).chains)
    assert torch.equal(steps, steps.sort(dim=1, descending=True).values)
    with pytest.raises(UserError, match="choose from uniform"):
        Parity(tiny(thinkers={"choice": "nobody"}))


@pytest.mark.parametrize(("mode", "noise"), [("single", 0.02), ("multi", 0.1), ("e2e", 0.05)])
def test_noise_propagates_to_the_last_bit(mode, noise):
    task = Parity(tiny(d=12, k=8, mode=mode, noise=noise))
    inputs, chains, _ = task.batch(0, 50_000)
    wrong = int((chains[:, -1] != task.ones(inputs) % 2).sum())
    assert answer_noise(8, noise) == pytest.approx((1 - (1 - 2 * noise) ** 8) / 2)
    assert stats.binomtest(wrong, 50_000, answer_noise(8, noise)).pvalue > 1e-3


def chain_distribution(x, orders, noise):
    chances = defaultdict(float)
    for order, flips in itertools.product(orders, itertools.product((0, 1), repeat=len(x))):
        read = [x[position] ^ flip for position, flip in zip(order, flips, strict=True)]
        chance = math.prod(noise if flip else 1 - noise for flip in flips) / len(orders)
        chances[tuple(chain_of(read, range(len(x))))] += chance
    return chances


@pytest.mark.parametrize("mode", ["single", "multi"])
@pytest.mark.parametrize("noise", [0, 0.15])
def test_the_floor_is_the_entropy_of_a_chain(mode, noise):
    orders = list(itertools.permutations(range(4)))[: 1 if mode == "single" else None]
    entropies = [
        stats.entropy(list(chain_distribution(x, orders, noise).values()))
        for x in itertools.product((0, 1), repeat=4)
    ]
    assert loss_floor(tiny(k=4, mode=mode, noise=noise)) == pytest.approx(sum(entropies) / 16 / 4)


def test_the_floor_at_the_papers_sizes_and_where_it_is_unknown():
    floors = [round(loss_floor(tiny(d=100, k=k)), 4) for k in (50, 75, 90)]
    assert floors == [0.6395, 0.6547, 0.6601]
    assert loss_floor(tiny(thinkers={"pool": 3})) is None


@pytest.mark.parametrize("noise", [0.1, 0.3, 0.4])
def test_bayes_accuracy_matches_brute_force(noise):
    k, orders = 4, list(itertools.permutations(range(4)))

    def right(chances, prefix, answer):
        if len(prefix) == k:
            return prefix[-1] == answer
        options = [(*prefix, bit) for bit in (0, 1)]
        mass = [sum(p for z, p in chances.items() if z[: len(o)] == o) for o in options]
        best = [o for o, m in zip(options, mass, strict=True) if m > max(mass) - 1e-12]
        return sum(right(chances, option, answer) for option in best) / len(best)

    inputs = list(itertools.product((0, 1), repeat=k))
    expected = sum(right(chain_distribution(x, orders, noise), (), sum(x) % 2) for x in inputs) / 16
    assert bayes_accuracy(tiny(k=k, noise=noise)) == pytest.approx(expected)


def test_noise_caps_multi_at_the_papers_size():
    ceilings = [bayes_accuracy(tiny(d=100, k=50, noise=noise)) for noise in (0, 0.05, 0.1)]
    assert ceilings == pytest.approx([1, 0.94, 0.58], abs=0.01)
