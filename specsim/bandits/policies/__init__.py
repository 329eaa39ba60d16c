"""Policies that learn while they transmit: one channel in each slot, with or without privacy."""

from specsim.bandits.policies.bandit import Bandit
from specsim.bandits.policies.policy import POLICIES, Guarantee, Policy, Scope

__all__ = ["POLICIES", "Bandit", "Guarantee", "Policy", "Scope"]
