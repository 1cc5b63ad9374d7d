# Candidate 1, by val_acc over 2 runs: 0.7260, 0.7060.
model:
  class_path: Supervised
  init_args:
    backbone: MLP
    backbone_args:
      norm: null
    monitor: val/acc
    weight_decay: 0.0005
    hidden_channels: 64
data:
  init_args:
    scaling: row_sum
    name: PubMed
trainer:
  max_epochs: 200
