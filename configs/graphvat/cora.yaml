# Candidate 2, by val_acc over 3 runs: 0.7427, 0.8140, 0.8013.
model:
  class_path: GraphVAT
  init_args:
    weight_decay: 0.0005
    epsilon: 0.1
    hidden_channels: 16
    dropout: 0.0
    beta: 1.0
    warmup_epochs: 0
    ramp_epochs: 0
    alignment: 0.0
    backbone_args:
      bias: false
data:
  init_args:
    scaling: row_sum
    name: Cora
trainer:
  max_epochs: 400
