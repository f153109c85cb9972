import numpy as np
import pytest
import torch
from torch.nn import functional

from sigedge.benchmarks.mixtures import mix_plainly
from sigedge.board.loading import on_cpu
from sigedge.board.separate.search import SearchOutputs, search
from sigedge.core.bundle import Manifest
from sigedge.core.mixing import TAPS, remix
from sigedge.sdk.scbdc.dcgan import Generator
from sigedge.sdk.scbdc.search import search_bundle


def settled_generator(shape):
    torch.manual_seed(0)
    generator = Generator(shape, 8)
    with torch.no_grad():
        for _ in range(30):
            generator(torch.randn(8, 100))
    return generator.eval()


def graph_of(generator):
    manifest = Manifest(name="prior", task="separate", runner="separator", method="scbdc", preset="paper")
    return on_cpu(search_bundle(generator, manifest)).backend("generator")


@pytest.mark.parametrize(("shape", "count"), [((12, 8), 2), ((12, 8), 4), ((128,), 3)])
def test_the_graphs_gradients_are_autograds(shape, count):
    generator, axes = settled_generator(shape), len(shape)
    mixture, latents, filters = (
        torch.rand(1, *shape),
        torch.randn(1, count, 100),
        torch.rand(1, 4, *TAPS[axes]),
    )
    inputs = {"mixtures": mixture.numpy(), "latents": latents.numpy(), "filters": filters.numpy()}
    found = SearchOutputs(*graph_of(generator).run(inputs))

    sources = generator(latents.requires_grad_()[0])[None]
    kernels = filters.requires_grad_()[:, :count].flip(list(range(2, 2 + axes)))
    residual = mixture - (functional.conv2d if axes == 2 else functional.conv1d)(
        sources, kernels, padding="same"
    )
    error = (residual if axes == 2 else residual[..., 3:-3]).square().sum() / mixture.numel()
    error.backward()
    for ours, theirs in zip(found, (sources, error, -latents.grad, -filters.grad), strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), rtol=1e-3, atol=1e-4 * theirs.abs().max().item())


def test_the_search_fits_what_its_prior_can_draw_and_restarts_help(rng):
    generator = settled_generator((8, 8))
    sources = generator(torch.randn(8, 100)).detach().numpy().reshape(4, 2, 8, 8)
    mixtures, graph = mix_plainly(rng, sources).astype(np.float32), graph_of(generator)
    found = [search(graph, mixtures, 2, restarts, steps=0) for restarts in (1, 9)]
    one, nine = (np.mean((remix(*one) - mixtures) ** 2, axis=(1, 2)) for one in found)
    assert np.all(nine <= 1.001 * one)
    assert nine.sum() < one.sum() < 0.01 * np.mean(mixtures**2, axis=(1, 2)).sum()
    filters = found[1][1]
    np.testing.assert_allclose(filters.sum(axis=(2, 3)), 1, atol=1e-4)
    np.testing.assert_allclose(filters, filters[..., ::-1, ::-1], atol=1e-6)
