# Dynamic frequency selection at 5 GHz in the USA. It approximates the rules, and certifies nothing.
#
# The times come second-hand from 47 CFR 15.407(h). Real equipment monitors all the time, so the
# length of a frame is our choice.
sense_every: 100ms
availability_check: 60s
closing_time: 260ms
move_time: 10s
non_occupancy: 30min
