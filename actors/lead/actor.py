"""The lead's process: one round on the track in which Dus plans a request or does it itself."""

from duscode.actors.agent.round_actor import RoundActor


class Lead(RoundActor):
    role = "lead"
