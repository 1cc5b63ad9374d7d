# Candidate 1, by val_acc over 3 runs: 0.8287, 0.8133.
model:
  class_path: GraphMix
  init_args:
    gamma: 10.0
    monitor: val/acc
    weight_decay: 0.0005
    hidden_channels: 16
    dropout: 0.0
    backbone_args:
      input_dropout: 0.5
      bias: false
    warmup_epochs: 0
    ramp_epochs: 1000
    alignment: 0.0
data:
  init_args:
    scaling: row_sum
    name: Cora
trainer:
  max_epochs: 2000
