"""Hydra's view of the settings: the schema, the config files, and their errors as one line."""

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException
from yaml import YAMLError

from tdt_torch.errors import InputError, require
from tdt_torch.evaluation.options import WINDOWS
from tdt_torch.pipeline.settings import PATH_KEYS, Settings, is_name

_PACKAGE = Path(__file__).parents[1]
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
_VARIED_PATHS = (*PATH_KEYS, "run")
_FOLDER_KEYS = ("cache", "hydra.run.dir", "hydra.sweep.dir")
# An evaluation cannot change these settings.
FIXED_BY_TRAINING = (
    "labels",
    "text",
    "model",
    "experiment",
    "encoder",
    "codebook",
    "tracking.rounds",
    "tracking.other",
)
# These describe one set of transcripts, so they return to their defaults for another.
TIED_TO_DATA = (
    "data",
    "compare_by",
    "outcome",
    "time",
    "holdout",
    "statistics.unit",
    "statistics.primary",
    "output.session",
    "coded",
)
OBJECTIVES = re.compile(
    rf"heldout/(perplexity|auc)|coherence/({'|'.join(WINDOWS)})(_latent)?"
    r"|gold/(accuracy|macro_f1|kappa|nmi|ari|window_diff|(calibration|matrix|topic_matrix)_error)"
)


@dataclass(frozen=True)
class Config(Settings):
    """The settings, and what only the commands need."""

    run: str | None = None  # `evaluate` takes its model from this run.
    objective: str = "heldout/perplexity"  # This metric ranks a multirun's jobs.
    cache: str | None = None  # Corpora and checkpoints are kept here, or else in ~/.cache.
    checkpoint_seconds: float = 60
    progress: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.checkpoint_seconds >= 0, "checkpoint_seconds must be 0 or more.")
        require(
            bool(OBJECTIVES.fullmatch(self.objective)),
            "objective must be a score in metrics.json, such as heldout/perplexity, heldout/auc or "
            "coherence/c_npmi.",
        )

    @property
    def settings(self) -> Settings:
        """The part of the config that decides the results."""
        return Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})


def lower_is_better(objective: str) -> bool:
    """Whether the best job is the one with the lowest value of this metric."""
    return objective.endswith(("perplexity", "error", "window_diff"))


def _schema() -> DictConfig:
    """OmegaConf makes a frozen dataclass read-only, which would refuse every override."""
    schema = OmegaConf.structured(Config)
    for node in (schema, *schema.values()):
        if isinstance(node, DictConfig):
            OmegaConf.set_readonly(node, False)
    return schema


ConfigStore.instance().store("schema", _schema())


def checked(composed: DictConfig) -> Config:
    """Turn what Hydra composed into a checked `Config`, with its paths made absolute.

    Merging onto a fresh schema also catches `+model.alpah=1`, which Hydra lets through.
    """
    require("experiment" not in composed, "Start an experiment file with `# @package _global_`.")
    merged = OmegaConf.merge(_schema(), OmegaConf.to_container(composed))
    for key in PATH_KEYS:  # A later evaluation must find these files from any folder.
        if (path := OmegaConf.select(merged, key)) and not is_name(key, path):
            OmegaConf.update(merged, key, _literal(str(Path(path).expanduser().absolute())))
    config = OmegaConf.to_object(merged)
    assert isinstance(config, Config)
    return config


def for_evaluation(config: Config, trained: Settings, overridden: Iterable[str]) -> Config:
    """Return the `trained` settings, with `config`'s values for the `overridden` keys.

    Refuses a key that training fixed.
    """
    keys = list(overridden)
    for key in keys:
        require(
            not any(key == fixed or key.startswith(f"{fixed}.") for fixed in FIXED_BY_TRAINING),
            f"{key} was fixed when the model was trained. Train again to change it"
            + (", or merge topics with topic_names=TABLE." if key == "labels.merge" else "."),
        )
    # These never carry over, since speech must be asked for each time and the machine may differ.
    keys += ["output.text", "device", *(vars(config).keys() - vars(trained).keys())]
    if "data.path" in keys:
        keys += TIED_TO_DATA
    if any(key.startswith("holdout.") for key in keys):
        keys.append("holdout")
    values, given = asdict(trained), asdict(config)
    for group, _, name in (key.partition(".") for key in keys):
        if name and group in given:
            values[group] = values[group] | {name: given[group][name]}
        elif group in given:
            values[group] = given[group]
    return Config.from_dict(values)


def load_settings(*overrides: str) -> Settings:
    """Settings as the commands take them: `load_settings("experiment=paper", "seed=3")`."""
    return load_config(*overrides).settings


def load_config(*overrides: str) -> Config:
    """The checked config that these `key=value` overrides give."""
    with config_errors(), initialize_config_dir(str(CONFIGS), version_base="1.3"):
        return checked(compose("train", [quote_paths(override) for override in overrides]))


def path_override(key: str, path: str) -> str:
    """The override that sets `key` to `path`, quoted so that Hydra takes any character as it is."""
    escaped = re.sub(r"(\\*)('|$)", lambda m: m[1] * 2 + m[2].replace("'", r"\'"), _literal(path))
    return f"{key}='{escaped}'"


def quote_paths(override: str, multirun: bool = False) -> str:
    """The override with its value quoted if that is a path, since the shell removes quotes.

    In a multirun, commas separate several paths unless a file of the whole name exists.
    """
    key, _, value = override.partition("=")
    if key not in (*_VARIED_PATHS, *_FOLDER_KEYS) or value in ("", "null") or value[0] in "'\"":
        return override
    if "${" in value or (
        multirun and "," in value and key in _VARIED_PATHS and not Path(value).exists()
    ):
        return override
    return path_override(key, value)


@contextmanager
def config_errors() -> Iterator[None]:
    """Within this, an error from Hydra, OmegaConf or YAML becomes an `InputError` of one line."""
    try:
        yield
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise InputError(_explain(error)) from None


def _literal(text: str) -> str:
    """Escape what OmegaConf would take for an interpolation."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _explain(error: BaseException) -> str:
    if isinstance(error, OverrideParseException):
        return f"Cannot read `{error.override}`. Write key=value, and quote a value with odd signs."
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return f"There is no {group}={name}. Choose from: {', '.join(error.options)}."
    cause: BaseException | None = error
    while cause and not getattr(cause, "full_key", None):
        cause = cause.__cause__ or cause.__context__
    unknown = re.search(r"Could not override '([^']+)'", str(error))
    if unknown or isinstance(cause, ConfigAttributeError | ConfigKeyError):
        key = unknown[1] if unknown else str(cause.full_key)  # type: ignore[union-attr]
        known = [*Config().flat(), "experiment", "sweep"]
        close = [one for one in known if one.endswith(f".{key}")]
        close += difflib.get_close_matches(key, known, n=1)
        hint = f"Did you mean {close[0]}?" if close else "--help lists them."
        return f"There is no setting {key}. {hint}"
    if isinstance(cause, OmegaConfBaseException):
        reason = (
            "Write a list as [a,b]" if "ListConfig" in str(cause) else str(cause).splitlines()[0]
        )
        return f"{cause.full_key}: {reason.rstrip('.')}."
    if ambiguous := re.search(r"Ambiguous value for argument '(.*)'", str(error)):
        return (
            f"`{ambiguous[1]}` gives several values. Add -m for a sweep, or write a list as [a,b]."
        )
    return " ".join(str(error).split())
