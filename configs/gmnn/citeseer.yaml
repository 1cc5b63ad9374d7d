# Candidate 1, by val_acc over 3 runs: 0.7313, 0.7160, 0.7280.
model:
  class_path: GMNN
  init_args:
    fallback: false
    weight_decay: 0.0005
    optimizer: rmsprop
    lr: 0.05
    hidden_channels: 16
    label_epochs: 100
    dropout: 0.0
    backbone_args:
      input_dropout: 0.5
      bias: false
    warmup_epochs: 200
    ramp_epochs: 0
    alignment: 0.0
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 400
