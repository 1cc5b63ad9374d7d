# Candidate 2, by val_acc over 2 runs: 0.8080, 0.8290.
model:
  class_path: GraphSMOTE
  init_args:
    variant: O
    monitor: val/acc
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 200
