# Candidate 5, by val_acc over 3 runs: 0.7007, 0.7300, 0.7033, 0.7353, 0.7360.
model:
  class_path: GraphVAT
  init_args:
    weight_decay: 0.0005
    epsilon: 0.1
    hidden_channels: 16
    dropout: 0.0
    beta: 0.5
    warmup_epochs: 0
    ramp_epochs: 0
    alignment: 0.0
    backbone_args:
      bias: false
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 1000
