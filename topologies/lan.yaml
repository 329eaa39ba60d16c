# A local network: 2 to 3 ms of delay, 50 Mbit/s and no loss (the default)
type: mesh
link: {delay: 2ms, jitter: 1ms, rate: 50Mbit/s}
