# Table 2 of both papers: the tuned presets, with 20 labels per class.
methods:
  GCN: gcn/{dataset}
  NASA: nasa/{dataset}
  S-Mixup: s_mixup/{dataset}
datasets: [Cora, CiteSeer, PubMed, Photo, CS, Physics, Computers]
