# Every method's preset, on the public splits.
# For PubMed, add: --datasets PubMed --runs 5 --name compared-pubmed
methods:
  GCN: gcn/{dataset}
  Self-training: self_training/{dataset}
  NASA: nasa/{dataset}
  S-Mixup: s_mixup/{dataset}
  Consensus: consensus/{dataset}
  MLP: mlp/{dataset}
  GAT: gat/{dataset}
  APPNP: appnp/{dataset}
  MixHop: mixhop/{dataset}
  GraphSAGE: graphsage/{dataset}
  DropEdge: dropedge/{dataset}
  GRAND: grand/{dataset}
  GRAND, GCN: grand_gcn/{dataset}
  GraphMix: graphmix/{dataset}
  GraphVAT: graphvat/{dataset}
  Node Mixup: node_mixup/{dataset}
  GMNN: gmnn/{dataset}
  LP: lp/{dataset}
  GLP: glp/{dataset}
  PTA: pta/{dataset}
  GCN-LPA: gcn_lpa/{dataset}
  NodeAug: nodeaug/{dataset}
  GAug-M: gaug_m/{dataset}
  GAug-O: gaug_o/{dataset}
  GraphSMOTE-T: graphsmote_t/{dataset}
  GraphSMOTE-O: graphsmote_o/{dataset}
  GraphENS: graphens/{dataset}
datasets: [Cora, CiteSeer]
