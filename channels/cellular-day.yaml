# Synthetic cellular load that peaks at noon and in the evening; a run starts at 9 in the morning
type: daily
base: [0.05, 0.2, 0.1, 0.3]
rise: [0.7, 0.15, 0.5, 0.4]
starts_at: 9h
