"""The MAP objective, which the published search and the board's refinement both descend."""

from torch import Tensor


def map_objective(residual: Tensor, source_penalties: Tensor, filter_penalties: Tensor) -> Tensor:
    """[n]: the squared remix error, plus the prior's penalty on the sources, plus that on the filters.

    The search's prior on sources is L2 on a generator's latents, and on filters L1 and L2. The refinement's
    is L2 about the network's estimates; its filters keep their sum and sign, which makes L1 a constant.
    """
    misfit, on_sources, on_filters = (
        one.flatten(1).sum(1) for one in (residual * residual, source_penalties, filter_penalties)
    )
    return misfit + on_sources + on_filters
