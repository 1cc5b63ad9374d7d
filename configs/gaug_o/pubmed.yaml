# Candidate 2, by val_acc over 2 runs: 0.8310, 0.8510.
model:
  class_path: GAugO
  init_args:
    alpha: 0.79
    beta: 2.9
    temperature: 0.5
    edge_epochs: 70
    monitor: val/acc
    fallback: false
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 200
