# Best of 12 trials: val_acc 0.8207 over 3 runs.
model:
  class_path: SMixup
  init_args:
    pool_ratio: 0.1
    edge_ratio: 0.5
    eta: 0.9
    hidden_channels: 64
    weight_decay: 0.0001
    warmup_epochs: 30
    ramp_epochs: 0
    alignment: 0.0
data:
  init_args:
    name: Cora
    scaling: row_sum
