"""Losses, as pure functions that work in any training loop."""

from graph_reg.losses.neighbor import nasa_loss, neighbor_constrained_loss

__all__ = ["nasa_loss", "neighbor_constrained_loss"]
