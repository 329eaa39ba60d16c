# Four Bernoulli channels; after 10 s a primary user moves into the best one
type: changing
start: {type: bernoulli, idle: [0.9, 0.7, 0.6, 0.5]}
changes:
  - at: 10s
    to: {type: bernoulli, idle: [0.1, 0.7, 0.6, 0.5]}
