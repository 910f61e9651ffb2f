"""Transcripts to a corpus, for a new model or for a trained one."""

import logging
from dataclasses import replace
from itertools import chain, pairwise
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from tdt_torch.errors import InputError, require
from tdt_torch.pipeline import format_1
from tdt_torch.pipeline.model import Model
from tdt_torch.pipeline.settings import DEFAULTS, Settings
from tdt_torch.pipeline.topic_names import refuse_merged_topics
from tdt_torch.text.back_channels import only_back_channels
from tdt_torch.text.corpus import Corpus
from tdt_torch.text.encoders import MULTILINGUAL, Encoder, encoder_name
from tdt_torch.text.english import ENGLISH
from tdt_torch.text.language import Language
from tdt_torch.text.languages import detect_language, language_of
from tdt_torch.text.listing import vet, vet_again
from tdt_torch.text.meanings import described, meanings_of
from tdt_torch.text.options import NO_ENCODER, WORD_VECTORS, TextOptions
from tdt_torch.text.phrases import choose_phrases, count_phrases
from tdt_torch.text.privacy import without_people
from tdt_torch.text.tokens import Tokens, tokenise
from tdt_torch.text.vocabulary import Vocabulary, choose_vocabulary, count_columns
from tdt_torch.tracking.blend import AMPLE_WORDS
from tdt_torch.tracking.dialogue import Dialogue
from tdt_torch.transcripts.codebook import NO_THEME, Codebook, adopt_themes, read_codebook
from tdt_torch.transcripts.digests import changed_parts, digests_of
from tdt_torch.transcripts.labels import UNKNOWN, adopt_labels, curate_labels
from tdt_torch.transcripts.tables import Transcripts

log = logging.getLogger(__name__)

FAMILIAR_WORDS = 0.7  # the share of running words that shows a language to be the model's

# Kept for as long as the transcripts live, so that `train` and then `analyse` tokenise them once.
_TOKENISED: WeakKeyDictionary[Transcripts, tuple[object, Tokens]] = WeakKeyDictionary()


def prepare(
    transcripts: Transcripts, settings: Settings = DEFAULTS, *, progress: bool = False
) -> Corpus:
    """Curate the labels, choose the vocabulary, and count and encode the words, by the settings.

    `train`, `analyse` and `cross_validate` take the corpus in place of the transcripts.
    `progress` shows a bar while a sentence encoder reads.
    """
    language = _language(_texts(transcripts), settings.text.language)
    refuse_merged_topics(transcripts, settings.labels)
    curated, renames = curate_labels(transcripts, settings.labels)
    codebook = read_codebook(settings.codebook) if settings.codebook else None
    name = encoder_name(settings.encoder, language.code)
    name = name if settings.tracking.method == "chain" else NO_ENCODER
    has_themes = bool(codebook or (renames and settings.model.topics_per_label))
    encoder = Encoder(name, language.code, has_themes, settings.device, progress)
    if codebook:
        _require_readable(codebook, encoder, settings)
        curated, renames = adopt_themes(curated, renames, codebook)
    tokens = _tokens(transcripts, language, settings)
    vocabulary = choose_vocabulary(tokens, language, settings.text)
    vocabulary = vet(vocabulary, tokens, transcripts, settings.text)
    if not language.is_spaced:
        columns, num_words = tokens.positions_in(vocabulary.words), len(vocabulary.words)
        phrases = choose_phrases(tokens, columns, num_words, transcripts.starts)
        vocabulary = replace(vocabulary, phrases=phrases)
    may_skip = has_themes and not codebook and not settings.encoder and name == WORD_VECTORS
    if may_skip and _teaches_its_own_words(curated, tokens, vocabulary):
        log.info("These sessions are enough to teach each label's words, so encoder=none.")
        encoder = replace(encoder, name=NO_ENCODER)
    corpus = _corpus(transcripts, curated, settings, renames, tokens, vocabulary, encoder)
    return replace(
        corpus, codebook=codebook, label_vectors=_label_vectors(corpus, codebook, encoder)
    )


def prepare_for(
    model: Model, transcripts: Transcripts, *, device: str = "auto", progress: bool = False
) -> Corpus:
    """The corpus of these transcripts in a trained model's language, labels and vocabulary."""
    settings, vocabulary = model.settings, model.vocabulary
    tokens = _tokens(transcripts, language_of(vocabulary.language), settings)
    _require_same_language(vocabulary, tokens, transcripts)
    vocabulary = vet_again(vocabulary, tokens, transcripts, settings.text)
    adopted = adopt_labels(
        transcripts, model.label_renames, NO_THEME if settings.codebook else UNKNOWN
    )
    encoder = model.encoder(device, progress)
    corpus = _corpus(
        transcripts, adopted, settings, model.label_renames, tokens, vocabulary, encoder
    )
    require(
        corpus.bags.nnz > 0,
        "These transcripts hold none of the model's words. Check data.path and the text column.",
    )
    return corpus


def changes_since(model: Model, corpus: Corpus) -> list[str]:
    """The parts in which the corpus differs from the transcripts that the model was trained on."""
    if format_1.DIGEST in model.digests:
        return changed_parts(model.digests, format_1.digests_of(Dialogue.of(corpus, model.topics)))
    return changed_parts(model.digests, corpus.digests)


def is_contentful(
    tokens: Tokens, bags: csr_array, language: Language, text: TextOptions
) -> np.ndarray:
    """[num_turns]: false for Meaningless talk."""
    if text.min_turn_words:
        return bags.sum(axis=1) >= text.min_turn_words
    return ~only_back_channels(tokens, language)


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


def _require_readable(codebook: Codebook, encoder: Encoder, settings: Settings) -> None:
    """Descriptions are matched to talk by their meaning, which takes an encoder that knows both."""
    require(
        settings.tracking.method == "chain",
        "The paper's rule learns from session labels alone. For a codebook, leave out "
        "experiment=paper, or add tracking.method=chain.",
    )
    written = detect_language([f"{name} {text}" for name, text in codebook.descriptions.items()])
    in_english = encoder.language == "en" and written in (None, ENGLISH)
    require(
        encoder.name != NO_ENCODER and (in_english or encoder.name != WORD_VECTORS),
        f"A codebook needs an encoder. Leave out encoder={NO_ENCODER}."
        if in_english
        else "A codebook needs a multilingual encoder unless it and the transcripts are in "
        f"English. Add encoder={MULTILINGUAL}.",
    )


def _teaches_its_own_words(curated: Transcripts, tokens: Tokens, vocabulary: Vocabulary) -> bool:
    """Whether nearly all labels have so much talk that word vectors would get next to no weight."""
    counted = (tokens.positions_in(vocabulary.words) >= 0)[tokens.ids]
    spans = pairwise(tokens.offsets[curated.starts])
    labels = curated.sessions["labels"]
    each = [np.count_nonzero(counted[a:b]) for a, b in spans] / labels.map(len).clip(lower=1)
    words = pd.DataFrame({"label": labels, "words": each}).explode("label").groupby("label").sum()
    return bool(words["words"].quantile(0.1) >= AMPLE_WORDS)


def _label_vectors(
    corpus: Corpus, codebook: Codebook | None, encoder: Encoder
) -> dict[str, np.ndarray]:
    labels, encoder = list(corpus.transcripts.label_kinds), replace(encoder, progress=False)
    texts = [f"{x}: {codebook.descriptions[x]}".strip(": ") if codebook else x for x in labels]
    vectors = described(texts, corpus.vocabulary, corpus.text_options, encoder) if texts else None
    if vectors is None:
        return {}
    if codebook:
        for label in np.array(labels, object)[~vectors.any(axis=1)]:
            log.warning("The theme “%s” has no word that says what it is. Describe it.", label)
    return dict(zip(labels, vectors, strict=True))


def _corpus(
    as_read: Transcripts,
    curated: Transcripts,
    settings: Settings,
    renames: dict[str, str],
    tokens: Tokens,
    vocabulary: Vocabulary,
    encoder: Encoder,
) -> Corpus:
    columns, num_words = tokens.positions_in(vocabulary.words), len(vocabulary.words)
    bags, language = count_columns(tokens, columns, num_words), language_of(vocabulary.language)
    meanings = meanings_of(_texts(as_read), tokens, vocabulary, settings.text, encoder)
    phrases = count_phrases(tokens, columns, num_words, vocabulary.phrases)
    if settings.text.hide_names:
        curated = without_people(curated, vocabulary.language, settings.text.not_names)
    return Corpus(
        transcripts=curated,
        label_options=settings.labels,
        text_options=settings.text,
        encoder=encoder.name,
        codebook=None,
        label_renames=renames,
        digests=digests_of(as_read),
        tokens=tokens,
        vocabulary=vocabulary,
        bags=bags,
        contentful=is_contentful(tokens, bags, language, settings.text),
        meanings=replace(meanings, phrases=phrases),
        label_vectors={},
    )
