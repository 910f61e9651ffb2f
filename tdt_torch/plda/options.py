"""Settings of the topic model (`model.*`)."""

from dataclasses import dataclass

from tdt_torch.errors import require

MAX_TOPICS = 10_000


@dataclass(frozen=True)
class ModelOptions:
    latent_topics: int = 20  # 0 gives Labeled LDA
    topics_per_label: int = 1  # 0 gives plain LDA
    alpha: float = 0.05
    eta: float = 0.01
    sweeps: int = 40
    tolerance: float = 0.0  # stop early once a sweep moves the average turn's proportions by less
    # False groups a large corpus's sweeps. That suits a long fit; a short one would lag behind.
    exact: bool = True

    def __post_init__(self) -> None:
        for name in ("latent_topics", "topics_per_label"):
            require(
                0 <= getattr(self, name) <= MAX_TOPICS,
                f"model.{name} must be from 0 to {MAX_TOPICS}.",
            )
        require(
            self.latent_topics + self.topics_per_label > 0,
            "model.latent_topics and model.topics_per_label cannot both be 0.",
        )
        for name in ("alpha", "eta"):  # float32 cannot add a smaller prior to a count
            require(1e-6 <= getattr(self, name) <= 1e6, f"model.{name} must be from 1e-6 to 1e6.")
        require(self.sweeps >= 1, "model.sweeps must be 1 or more.")
        require(0 <= self.tolerance < 1, "model.tolerance must be at least 0 and under 1.")
