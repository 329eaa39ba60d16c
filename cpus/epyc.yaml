# Measured on one core of: AMD EPYC, CPython 3.11.7
#
# `specsim calibrate` measured these times. Each comes from the fastest of 200 batches of the
# operation, run by specsim's own code with seeded randomness, as in a simulation.
compare: 0.155us
add: 0.559us
additive_split: 0.867us
split: 3.55us
interpolate: 2.28us
aes_encrypt: 2.37us
aes_decrypt: 1.59us
paillier_encrypt: 11.5ms
paillier_decrypt: 3.26ms
paillier_add: 18.2us
blind_split: 0.272us
blind_seal: 1.88us
blind_mask: 0.0238us
blind_multiply: 0.0569us
blind_combine: 0.0133us
