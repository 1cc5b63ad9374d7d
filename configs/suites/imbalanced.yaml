# Default settings, with 2 labels for the last half of the classes and 20 for the others.
methods:
  Supervised: Supervised
  GraphSMOTE-T: {model: GraphSMOTE, model.variant: T}
  GraphSMOTE-O: {model: GraphSMOTE, model.variant: O}
  GraphENS: GraphENS
datasets:
  Cora: {name: Cora, split: imbalanced}
  CiteSeer: {name: CiteSeer, split: imbalanced}
settings: {model.monitor: val/balanced_acc}
metric: balanced_acc
