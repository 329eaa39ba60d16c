description: >-
  Each protocol's nodes, messages, bytes, computation and fault tolerance (Table I of Sasi, Cohen and
  Günlü).

  This experiment needs the extra `paillier`. The first three sweep points measure how the costs grow with
  the number of channels. The others take nodes down for the whole run, to see which protocols survive.
  `blind` is not in the paper. It is 3-of-7, and always has cover traffic.
budget: 100_000
merge_phases: false
channels: {type: bernoulli, idle: [0.8, 0.6], rest: 0.7}
topology: lan
cpu: epyc
protocols:
  - plain
  - ring
  - centralized
  - paillier
  - {type: packed, cover_traffic: false}
  - {type: threshold, cover_traffic: false, hide_rejections: false}
  - {type: additive, cover_traffic: false, hide_rejections: false}
  - {type: blind, label: blind (ours)}
sweep:
  channels.count, outages:
    - [16, &none {label: none, value: []}]
    - [32, *none]
    - [64, *none]
    - [4, {label: 1 user, value: [{node: "user-*", count: 1}]}]
    - [4, {label: server, value: [{node: server}]}]
    - [4, {label: comparator, value: [{node: comparator}]}]
    - [4, {label: 1 aggregator, value: [{node: "aggregator-*", count: 1}]}]
    - [4, {label: 2 aggregators, value: [{node: "aggregator-*", count: 2}]}]
    - [4, {label: 3 aggregators, value: [{node: "aggregator-*", count: 3}]}]
    - [4, {label: 4 aggregators, value: [{node: "aggregator-*", count: 4}]}]
    - [4, {label: 5 aggregators, value: [{node: "aggregator-*", count: 5}]}]
figures: [table-of-costs]
