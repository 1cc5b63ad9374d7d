from .augmentations import Consistency as Consistency
from .augmentations import Diversity as Diversity
from .scores import balanced_accuracy as balanced_accuracy
from .scores import confusion_matrix as confusion_matrix
from .scores import macro_f1 as macro_f1
from .scores import node_homophily as node_homophily
