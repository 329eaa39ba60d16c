# A mobile network: 25 to 45 ms of delay, 10 Mbit/s and 0.5% loss
type: mesh
link: {delay: 25ms, jitter: 20ms, loss: 0.5%, rate: 10Mbit/s}
