"""The prior as a graph for the board's search, and the bundle that holds it."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sigedge.board.separate.search import LATENTS, SearchOutputs, starts
from sigedge.board.separate.settings import GENERATOR, MAX_BATCH, MAX_SOURCES
from sigedge.core.bundle import Bundle, Graph, GraphInput, Manifest
from sigedge.export.graph import GraphSource, make_bundle
from sigedge.sdk.scbdc.dcgan import Generator
from sigedge.sdk.scbdc.mixtures import reference_mixture
from sigedge.sdk.scbdc.operators import CONVOLVE, Mixer, reshaped


class SearchGraph(nn.Module):
    """Returns the fields of `SearchOutputs`, with the gradients written as forward operators."""

    def __init__(self, generator: Generator) -> None:
        super().__init__()
        self.layers, self._finished, self._margins = generator.layers, generator.finished, generator.margins
        self.mixer = Mixer(generator.shape)

    def forward(self, mixtures: Tensor, latents: Tensor, filters: Tensor) -> tuple[Tensor, ...]:
        shape, count = self.mixer.shape, latents.shape[1]
        outputs = [reshaped(latents, LATENTS, *[1] * len(shape))]
        for layer in self.layers:
            outputs.append(layer(outputs[-1]))
        drawn = self._finished(outputs[-1])
        sources = reshaped(drawn, count, *shape)
        placed = torch.cat([sources, torch.zeros_like(sources)], 1)[:, :MAX_SOURCES]
        residual = self.mixer.residual(mixtures[:, None], placed, filters)
        in_sources, in_filters = self.mixer.negative_gradients(
            residual * (2 / self.mixer.samples), placed, filters
        )

        gradient = reshaped(in_sources[:, :count], *shape)
        gradient = gradient * drawn * (1 - drawn) if len(shape) == 2 else gradient
        gradient = functional.pad(gradient[:, None], [size for pair in self._margins[::-1] for size in pair])
        for layer, output in reversed(list(zip(self.layers, outputs[1:], strict=True))):
            gradient = _backpropagated(layer, output, gradient)
        errors = reshaped(residual * residual, self.mixer.samples).mean(1)
        return sources, errors, reshaped(gradient, count, LATENTS), in_filters


def _backpropagated(layer: nn.Module, output: Tensor, gradient: Tensor) -> Tensor:
    """The gradient with respect to the layer's input, from that with respect to its output."""
    axes = output.ndim - 2
    if isinstance(layer, nn.ConvTranspose1d | nn.ConvTranspose2d):
        return CONVOLVE[axes](gradient, layer.weight, None, layer.stride, layer.padding)
    if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d) and layer.running_var is not None:
        return gradient * (layer.weight / (layer.running_var + layer.eps).sqrt()).reshape(-1, *[1] * axes)
    return gradient * output.sign()  # of a ReLU


def search_bundle(generator: Generator, manifest: Manifest) -> Bundle:
    start = starts(1, 2, len(generator.shape))
    example = {"mixtures": reference_mixture(generator.shape), **start._asdict()}
    example["latents"] /= np.std(start.latents)
    largest = {name: (MAX_BATCH, *one.shape[1:]) for name, one in example.items()}
    largest["latents"] = (MAX_BATCH, MAX_SOURCES, LATENTS)
    inputs = tuple(
        GraphInput(name=name, smallest=one.shape, usual=one.shape, largest=largest[name])
        for name, one in example.items()
    )
    # In FP16 the gradients would underflow.
    graph = Graph(inputs=inputs, outputs=SearchOutputs._fields, full_precision_scopes=("",))
    return make_bundle(manifest, {GENERATOR: GraphSource(SearchGraph(generator), graph, example)})
