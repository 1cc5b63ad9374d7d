# Our recipe beside its two parents, on the public splits.
methods:
  NASA: nasa/{dataset}
  S-Mixup: s_mixup/{dataset}
  Consensus: consensus/{dataset}
datasets: [Cora, CiteSeer, PubMed]
