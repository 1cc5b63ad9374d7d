"""What reading the training tables has settled, so that a later export is read alike."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from graph_reg.tables.edge_summaries import SummaryRules
from graph_reg.tables.edges import EdgeRules
from graph_reg.tables.encoders import ENCODERS, Encoder, FeatureName
from graph_reg.tables.feature_files import FileDigests
from graph_reg.tables.inputs import Layout
from graph_reg.tables.kinds import NodeTypes
from graph_reg.tables.table import Formats
from graph_reg.tables.tasks import LabelRules

EDGE_SUMMARIES, EDGE_COUNTS = "summaries of the edges", "edges by type"


@dataclass(frozen=True)
class Schema:
    layout: Layout
    class_names: list[str]
    class_values: list[Any]
    """Each class in the type that its labels had, if a checkpoint can hold that."""
    node_types: NodeTypes | None
    edges: EdgeRules | None
    """None if there was no edge list."""
    feature_file: FileDigests | None
    encoders: list[Encoder]
    text_model: str | None
    has_structure: bool
    """Whether further features are derived from the edges."""
    labels: LabelRules = field(default_factory=LabelRules)
    summaries: SummaryRules = field(default_factory=SummaryRules)
    formats: Formats = field(default_factory=Formats)
    skipped: list[int] = field(default_factory=list)
    """The hashes of the ids that a label file answered with `?` or the like."""

    @property
    def edge_types(self) -> list[str]:
        return self.edges.types if self.edges else []

    def feature_names(self, widths: dict[str, int]) -> list[FeatureName]:
        """Those of the blocks that have these widths, in that order. Derived ones have none."""
        names: dict[str, list[FeatureName]] = {block: [] for block in widths}
        for each in self.encoders:
            if each.block in widths:
                names[each.block] += each.names(widths[each.block])
        names[EDGE_SUMMARIES] = list(map(FeatureName, self.summaries.names))
        names[EDGE_COUNTS] = [FeatureName(f"number of {kind} edges") for kind in self.edge_types]
        return [name for block in widths for name in names[block]]

    def state(self) -> dict[str, Any]:
        """As plain values."""
        encoders = [{"kind": type(each).__name__, **vars(each)} for each in self.encoders]
        return asdict(replace(self, encoders=[])) | {"encoders": encoders}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Schema":
        kinds = {
            "layout": Layout,
            "node_types": NodeTypes,
            "edges": EdgeRules,
            "feature_file": FileDigests,
            "labels": LabelRules,
            "summaries": SummaryRules,
            "formats": Formats,
        }
        parts: dict[str, Any] = {
            name: kind(**state[name]) for name, kind in kinds.items() if state.get(name)
        }
        parts["encoders"] = [_encoder(**each) for each in state["encoders"]]
        return cls(**state | parts)


def _encoder(kind: str, **fields: Any) -> Encoder:
    return ENCODERS[kind](**fields)
