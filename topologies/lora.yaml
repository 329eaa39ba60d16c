# One LoRa channel (SF7, 125 kHz) on which all nodes take turns: 5.5 kbit/s, 5% loss, no duty-cycle limit
type: mesh
header: 28B
link: {delay: 1ms, loss: 5%, rate: 5.5kbit/s, medium: air, mtu: 255B}
