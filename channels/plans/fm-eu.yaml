# FM broadcasting in Europe: overlapping channels from 87.5 to 108 MHz, 100 kHz apart
width: 200kHz
centres: [206 x 87.5MHz..108MHz]
