# Candidate 3, by val_acc over 3 runs: 0.8173, 0.8167, 0.8253.
model:
  class_path: Consensus
  init_args:
    hidden_channels: 32
    weight_decay: 0.003
    backbone_args:
      input_dropout: 0.6
    alpha: 1.6
    temperature: 0.7
    augmentation: none
    drop_rate: 0.5
    anchoring: 0.1
    alignment: 0.0
    warmup_epochs: 50
    ramp_epochs: 100
data:
  init_args:
    scaling: auto
    name: Cora
trainer:
  max_epochs: 800
