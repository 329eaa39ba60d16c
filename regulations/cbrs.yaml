# The Citizens Broadband Radio Service at 3.5 GHz. It approximates the rules, and certifies nothing.
#
# The times come second-hand from WINNF-TS-0016. A database answers the client's heartbeat. That a
# channel may be used again at once is our choice.
sense_every: 60s
heartbeat: true
closing_time: 60s
move_time: 300s
