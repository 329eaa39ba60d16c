"""Tables of time by channel, and files of channel means."""
