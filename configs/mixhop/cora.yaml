# Candidate 2, by val_acc over 3 runs: 0.8113, 0.8193, 0.8100.
model:
  class_path: Supervised
  init_args:
    backbone: MixHop
    backbone_args:
      input_dropout: 0.5
    hidden_channels: 20
    dropout: 0.9
    monitor: val/acc
    weight_decay: 0.05
data:
  init_args:
    scaling: row_sum
    name: Cora
trainer:
  max_epochs: 300
