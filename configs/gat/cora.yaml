# Candidate 1, by val_acc over 3 runs: 0.8233, 0.8207.
model:
  class_path: Supervised
  init_args:
    backbone: GAT
    backbone_args:
      heads: 8
      act: elu
    hidden_channels: 64
    dropout: 0.6
    monitor: val/acc
    weight_decay: 0.0005
    lr: 0.005
data:
  init_args:
    scaling: row_sum
    name: Cora
trainer:
  max_epochs: 400
