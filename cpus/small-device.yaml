# Scaled, not measured: `epyc` times 20, to stand for a small device
#
# The factor is an assumption. For a real device, run `specsim calibrate` on it.
compare: 3.1us
add: 11.2us
additive_split: 17.3us
split: 71us
interpolate: 45.6us
aes_encrypt: 47.4us
aes_decrypt: 31.8us
paillier_encrypt: 230ms
paillier_decrypt: 65.2ms
paillier_add: 364us
blind_split: 5.44us
blind_seal: 37.6us
blind_mask: 0.476us
blind_multiply: 1.138us
blind_combine: 0.266us
