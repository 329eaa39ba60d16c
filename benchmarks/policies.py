"""Steps a second of `ucb` and `thompson` on 9 channels, beside SMPyBandits.

SMPyBandits needs an old scipy, so uv gives it an environment of its own. Rounds alternate between
the two, and count processor time. The exit status is 1 if a goal is missed.
"""

import statistics
import subprocess
import sys
import time

from uv import find_uv_bin

from specsim.experiment.scenarios import Learning
from specsim.simulation.learning import learn

IDLE = [0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7]
ROUNDS = 5
GOALS = {"ucb": ("UCB", 200), "thompson": ("Thompson", 40)}

PEER = """
import random, time
from SMPyBandits import Policies

policy, idle = Policies.{name}(9), {idle}
luck = [random.random() for _ in range(20_000)]
policy.startGame()
start = time.process_time()
for draw in luck:
    arm = policy.choice()
    policy.getReward(arm, float(draw < idle[arm]))
print(len(luck) / (time.process_time() - start))
"""


def peer_rate(name: str) -> float:
    command = [find_uv_bin(), "run", "--quiet", "--isolated", "--no-project"]
    command += ["--python", sys.executable, "--with", "SMPyBandits==0.9.7", "--with", "scipy<1.15"]
    command += ["python", "-c", PEER.format(name=name, idle=IDLE)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"SMPyBandits did not run:\n{done.stderr}")
    return float(done.stdout.split()[-1])


def our_rate(policy: str, run: int) -> float:
    scenario = Learning.model_validate(
        {"channels": {"type": "bernoulli", "idle": IDLE}, "horizon": 10**6, "policies": [policy]}
    )
    start = time.process_time()
    learn(scenario, scenario.policies[0], run)
    return scenario.horizon / (time.process_time() - start)


def main() -> int:
    missed = False
    print(f"{'policy':10}{'specsim':>12}{'SMPyBandits':>13}{'ratio':>7}{'goal':>6}")
    for policy, (peer, goal) in GOALS.items():
        our_rate(policy, 0)  # compiles the loop, or loads it
        rounds = [(our_rate(policy, run), peer_rate(peer)) for run in range(ROUNDS)]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        print(f"{policy:10}{ours:12,.0f}{theirs:13,.0f}{ours / theirs:7.0f}{goal:6}")
        missed |= ours / theirs < goal
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
