"""Unlike models behind one interface, and their cross-validated blend."""

from graph_reg.ensemble.corrected import CorrectedRegression
from graph_reg.ensemble.fitting import Fold, draw_folds, fit_ensemble
from graph_reg.ensemble.gcn import RegularizedGCN
from graph_reg.ensemble.linear import NeighborList, OwnColumns, SmoothedColumns
from graph_reg.ensemble.member import Member, State
from graph_reg.ensemble.model import Ensemble
from graph_reg.ensemble.propagation import Propagation
from graph_reg.ensemble.residual import ResidualNetwork
from graph_reg.ensemble.task import Task
from graph_reg.ensemble.trees import Trees

MEMBERS: dict[str, type[Member]] = {
    "gcn": RegularizedGCN,
    "residual": ResidualNetwork,
    "trees": Trees,
    "smoothed": SmoothedColumns,
    "neighbors": NeighborList,
    "columns": OwnColumns,
    "propagation": Propagation,
    "corrected": CorrectedRegression,
}


def members_for(task: str) -> list[str]:
    return [name for name, kind in MEMBERS.items() if task in kind.tasks]


__all__ = [
    "MEMBERS",
    "Ensemble",
    "Fold",
    "Member",
    "State",
    "Task",
    "draw_folds",
    "fit_ensemble",
    "members_for",
]
