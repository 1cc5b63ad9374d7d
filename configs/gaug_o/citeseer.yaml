# Candidate 1, by val_acc over 3 runs: 0.7287, 0.7120, 0.7273.
model:
  class_path: GAugO
  init_args:
    fallback: false
    alpha: 0.79
    beta: 2.9
    temperature: 0.5
    edge_epochs: 70
    monitor: val/acc
    weight_decay: 0.0005
    warmup_epochs: 215
    hidden_channels: 128
    backbone_args:
      input_dropout: 0.0
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 415
