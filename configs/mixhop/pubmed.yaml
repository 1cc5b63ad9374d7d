# Candidate 3, by val_acc over 2 runs: 0.7970, 0.8050, 0.8190.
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
    name: PubMed
trainer:
  max_epochs: 300
