from .base import NodeDataModule as NodeDataModule
from .module import GraphDataModule as GraphDataModule
from .node_data import NodeData as NodeData
from .sources import load_graph as load_graph
from .splits import Split as Split
from .table_module import TableDataModule as TableDataModule
