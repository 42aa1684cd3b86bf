"""A worker's process: one round on one track, by an agent or a command."""

from duscode.actors.agent.rounds.round_actor import RoundActor


class Worker(RoundActor):
    role = "worker"
