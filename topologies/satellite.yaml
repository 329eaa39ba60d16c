# One hop over a geostationary satellite: 280 to 290 ms of delay, 2 Mbit/s and 1% loss
type: mesh
link: {delay: 280ms, jitter: 10ms, loss: 1%, rate: 2Mbit/s}
