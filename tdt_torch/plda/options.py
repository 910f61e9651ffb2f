"""Settings of the topic model (`model.*`)."""

from dataclasses import dataclass

from tdt_torch.errors import require

MAX_TOPICS = 10_000


@dataclass(frozen=True)
class ModelOptions:
    """How many topics PLDA has, its priors, and how long it is fitted."""

    latent_topics: int = 20  # With 0, the model is Labeled LDA.
    topics_per_label: int = 1  # With 0, the model is plain LDA.
    alpha: float = 0.05
    eta: float = 0.01
    sweeps: int = 40
    # The fit stops early once a sweep moves the average turn's proportions by less than this.
    tolerance: float = 0.0
    # False groups a large corpus's sweeps. That suits a long fit, but a short one would lag.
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
        for name in ("alpha", "eta"):  # In float32, a count would swallow a smaller prior.
            require(1e-6 <= getattr(self, name) <= 1e6, f"model.{name} must be from 1e-6 to 1e6.")
        require(self.sweeps >= 1, "model.sweeps must be 1 or more.")
        require(0 <= self.tolerance < 1, "model.tolerance must be at least 0 and under 1.")
