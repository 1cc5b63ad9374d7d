# Candidate 1, by val_acc over 3 runs: 0.7120, 0.7093.
model:
  class_path: Supervised
  init_args:
    backbone: GraphSAGE
    monitor: val/acc
    weight_decay: 0.0005
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 200
