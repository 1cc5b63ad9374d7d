# Candidate 3, by val_acc over 3 runs: 0.7987, 0.7973, 0.8033.
model:
  class_path: GMNN
  init_args:
    weight_decay: 0.0005
    lr: 0.02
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
    name: Cora
trainer:
  max_epochs: 500
