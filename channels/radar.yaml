# Synthetic rotating radars on five CBRS channels
type: periodic
plan: cbrs
count: 5
period: [4s, 4s, 2.5s, 10s, 6s]
busy: [800ms, 400ms, 750ms, 300ms, 1.5s]
