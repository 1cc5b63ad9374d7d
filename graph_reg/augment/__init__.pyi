from .neighbor_replace import neighbor_replace as neighbor_replace
from .transform import NeighborReplace as NeighborReplace
from .views import AUGMENTATIONS as AUGMENTATIONS
from .views import Augmentation as Augmentation
from .views import drop_edges as drop_edges
from .views import drop_nodes as drop_nodes
