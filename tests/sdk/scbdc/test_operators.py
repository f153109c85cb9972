import numpy as np
import pytest
import torch

from sigedge.core.mixing import TAPS, remix
from sigedge.core.simulate.filters import plain_filters, random_filters
from sigedge.sdk.scbdc.network import atom_shares, filter_atoms
from sigedge.sdk.scbdc.operators import Mixer

SHAPES = [(40,), (8, 12)]


def drawn(rng, shape):
    sizes = (2, 4, *shape), (2, 4, *TAPS[len(shape)]), (2, 1, *shape)
    return [torch.tensor(rng.normal(size=size), dtype=torch.float32) for size in sizes]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("training", [True, False])
def test_both_ways_of_mixing_equal_the_convolution(rng, shape, training):
    sources, filters, mixtures = drawn(rng, shape)
    mixer = Mixer(shape).train(training)
    expected = (mixtures[:, 0].numpy() - remix(sources.numpy(), filters.numpy())) * mixer.known.numpy()
    np.testing.assert_allclose(mixer.residual(mixtures, sources, filters)[:, 0], expected, atol=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("training", [True, False])
def test_the_forward_gradients_equal_autograds(rng, shape, training):
    sources, filters, mixtures = drawn(rng, shape)
    mixer, unknowns = Mixer(shape).train(training), [sources.requires_grad_(), filters.requires_grad_()]
    residual = mixer.residual(mixtures, sources, filters)
    expected = torch.autograd.grad(-residual.square().sum() / 2, unknowns)
    torch.testing.assert_close(
        mixer.negative_gradients(residual, sources, filters), expected, atol=1e-3, rtol=1e-4
    )
    torch.testing.assert_close(mixer.spread(residual, filters), expected[0], atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("axes", [1, 2])
def test_the_atoms_make_every_training_filter(rng, axes):
    gain = 0.7 if axes == 2 else 1
    filters = np.concatenate([plain_filters(axes), gain * random_filters(rng, 5, axes)])
    filters, atoms = torch.tensor(filters[None], dtype=torch.float32), filter_atoms(axes)
    shares = atom_shares(filters, atoms)
    torch.testing.assert_close(shares @ atoms, filters.flatten(2))
    torch.testing.assert_close(shares.sum(2), torch.ones(filters.shape[:2]))
