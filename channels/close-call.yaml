# Ten Bernoulli channels with idle fractions of 0.8, 0.6 and otherwise 0.7; set `count` for more
type: bernoulli
count: 10
idle: [0.8, 0.6]
rest: 0.7
