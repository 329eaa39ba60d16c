"""The privacy audit measures what a coalition can work out from what it saw.

`recorded_run` makes the `views` of a run, and `attacks` are given nothing else. `training` fits
the attacks on separate runs, and `scoring` compares their claims with the truth.
"""
