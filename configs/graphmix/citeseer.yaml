# Best of 40 trials: val_acc 0.7640 over 3 runs.
model:
  class_path: graph_reg.GraphMix
  init_args:
    warmup_epochs: 0
    ramp_epochs: 1000
    alignment: 0.0
    backbone_args:
      input_dropout: 0.5
      bias: false
    monitor: val/acc
    lr: 0.05
    hidden_channels: 64
    dropout: 0.0
    gamma: 10.0
    temperature: 0.5
    weight_decay: 0.000379787
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: CiteSeer
    scaling: row_sum
trainer:
  max_epochs: 2000
