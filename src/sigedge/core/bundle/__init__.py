"""The stored form of a trained model."""

from sigedge.core.bundle.bundle import (
    SUFFIX,
    Bundle,
    graph_member,
    pack_arrays,
    read_bundle,
    reference_member,
)
from sigedge.core.bundle.manifest import Contract, Graph, GraphInput, Manifest, Precision

__all__ = [
    "SUFFIX",
    "Bundle",
    "Contract",
    "Graph",
    "GraphInput",
    "Manifest",
    "Precision",
    "graph_member",
    "pack_arrays",
    "read_bundle",
    "reference_member",
]
