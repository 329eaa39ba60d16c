# As lora, but each node may transmit for only 36 s in any hour, as in Europe's 868 MHz band
type: mesh
header: 28B
link: {delay: 1ms, loss: 5%, rate: 5.5kbit/s, medium: air, mtu: 255B, duty_cycle: 1%, duty_window: 1h}
