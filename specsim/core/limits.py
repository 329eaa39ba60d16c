"""The largest inputs that specsim takes. Anything beyond is refused before work starts."""

MAX_YAML_BYTES = 1_000_000
MAX_CHANNELS = 10_000
MAX_USERS = 100_000
MAX_USERS_PER_CHANNEL = 100
MAX_AGGREGATORS = 255
MAX_BLIND_KEYS = 500
MAX_BLIND_BYTES = 2 * 10**9
MAX_BUDGET = 10**9
MAX_POINTS = 10_000
MAX_RUNS = 10**7
