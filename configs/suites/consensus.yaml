# Our recipe beside its two parents and plain self-training, on the public splits.
methods:
  NASA: nasa/{dataset}
  S-Mixup: s_mixup/{dataset}
  Self-training: self_training/{dataset}
  Consensus: consensus/{dataset}
datasets: [Cora, CiteSeer, PubMed]
