"""Transcripts to a corpus, for a new model or for a trained one."""

import logging
from itertools import chain
from weakref import WeakKeyDictionary

from tdt_torch.errors import InputError, require
from tdt_torch.pipeline.model import Model
from tdt_torch.pipeline.settings import DEFAULTS, Settings
from tdt_torch.text.back_channels import only_back_channels
from tdt_torch.text.corpus import Corpus
from tdt_torch.text.english import ENGLISH
from tdt_torch.text.language import Language
from tdt_torch.text.languages import detect_language, language_of
from tdt_torch.text.listing import vet, vet_again
from tdt_torch.text.privacy import without_people
from tdt_torch.text.tokens import Tokens, tokenise
from tdt_torch.text.vocabulary import Vocabulary, choose_vocabulary, count_words
from tdt_torch.transcripts.labels import adopt_labels, curate_labels
from tdt_torch.transcripts.tables import Transcripts

log = logging.getLogger(__name__)

FAMILIAR_WORDS = 0.7  # the share of running words that shows a language to be the model's

# Kept for as long as the transcripts live, so that `train` and then `analyse` tokenise them once.
_TOKENISED: WeakKeyDictionary[Transcripts, tuple[object, Tokens]] = WeakKeyDictionary()


def prepare(transcripts: Transcripts, settings: Settings = DEFAULTS) -> Corpus:
    """Curate the labels, choose the vocabulary and count the words, by the settings.

    `train`, `analyse` and `cross_validate` take the corpus in place of the transcripts.
    """
    language = _language(_texts(transcripts), settings.text.language)
    tokens = _tokens(transcripts, language, settings)
    curated, renames = curate_labels(transcripts, settings.labels)
    vocabulary = choose_vocabulary(tokens, language, settings.text)
    vocabulary = vet(vocabulary, tokens, transcripts, settings.text)
    return _corpus(curated, settings, renames, tokens, vocabulary)


def prepare_for(model: Model, transcripts: Transcripts) -> Corpus:
    """The corpus of these transcripts in a trained model's language, labels and vocabulary."""
    settings, vocabulary = model.settings, model.vocabulary
    tokens = _tokens(transcripts, language_of(vocabulary.language), settings)
    _require_same_language(vocabulary, tokens, transcripts)
    vocabulary = vet_again(vocabulary, tokens, transcripts, settings.text)
    adopted = adopt_labels(transcripts, model.label_renames)
    corpus = _corpus(adopted, settings, model.label_renames, tokens, vocabulary)
    require(
        corpus.bags.nnz > 0,
        "These transcripts hold none of the model's words. Check data.path and the text column.",
    )
    return corpus


def _texts(transcripts: Transcripts) -> list[str]:
    require(isinstance(transcripts, Transcripts), "Pass what read_transcripts returns.")
    return transcripts.turns["text"].tolist()


def _language(texts: list[str], setting: str) -> Language:
    found = detect_language(texts) if setting == "auto" else language_of(setting)
    if found is None:
        log.info("Language: unsure, so en. If that is wrong, set text.language.")
        return ENGLISH
    log.info("Language: %s.", found.code)
    return found


def _require_same_language(
    vocabulary: Vocabulary, tokens: Tokens, transcripts: Transcripts
) -> None:
    # Words that the model has met outweigh the identifier, which its user may have overruled.
    met = tokens.positions_in(chain(vocabulary.words, *vocabulary.removed.values())) >= 0
    if met[tokens.ids].sum() < FAMILIAR_WORDS * len(tokens.ids):
        found = detect_language(_texts(transcripts))
        if found and found.code != vocabulary.language:
            raise InputError(
                f"These transcripts are in the language {found.code}, and the model's were in "
                f"{vocabulary.language}. Train a model on them instead."
            )


def _tokens(transcripts: Transcripts, language: Language, settings: Settings) -> Tokens:
    texts, drop_notes = _texts(transcripts), settings.text.drop_notes
    key = hash(tuple(texts)), language.code, drop_notes  # a user may have edited the table since
    if transcripts not in _TOKENISED or _TOKENISED[transcripts][0] != key:
        _TOKENISED[transcripts] = key, tokenise(texts, language, drop_notes)
    return _TOKENISED[transcripts][1]


def _corpus(
    transcripts: Transcripts,
    settings: Settings,
    renames: dict[str, str],
    tokens: Tokens,
    vocabulary: Vocabulary,
) -> Corpus:
    bags = count_words(tokens, vocabulary.words)
    if settings.text.min_turn_words:
        contentful = bags.sum(axis=1) >= settings.text.min_turn_words
    else:
        contentful = ~only_back_channels(tokens, language_of(vocabulary.language))
    if settings.text.hide_names:
        transcripts = without_people(transcripts, vocabulary.language, settings.text.not_names)
    options = settings.labels, settings.text
    return Corpus(transcripts, *options, renames, tokens, vocabulary, bags, contentful)
