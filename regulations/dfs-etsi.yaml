# Dynamic frequency selection at 5 GHz in Europe. It approximates the rules, and certifies nothing.
#
# The times are those of EN 301 893, table D.1, as the Linux wireless documentation reports them.
# From 5600 to 5650 MHz the check takes 10 min. Real equipment monitors all the time, so the
# length of a frame is our choice.
sense_every: 100ms
availability_check: 60s
closing_time: 1s
move_time: 10s
non_occupancy: 30min
