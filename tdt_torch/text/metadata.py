"""What each metadata column holds, judged by its heading and by its values."""

import re
from collections.abc import Iterable
from enum import Enum
from functools import cache

import numpy as np
import pandas as pd

from tdt_torch.text import headings
from tdt_torch.text.english import ENGLISH
from tdt_torch.text.headings import heading_words, names_one_of
from tdt_torch.text.language import Language
from tdt_torch.text.names import all_names, given_names, may_be_name, name_parts, speaker_words
from tdt_torch.text.tokens import SYLLABLE, TITLES, written_words
from tdt_torch.transcripts.spelling import fold
from tdt_torch.transcripts.tables import Transcripts


class Content(Enum):
    HARMLESS = "categories, scores and the sessions' dates"
    PEOPLE = "people's names"
    RECORDS = "record numbers"
    DETAILS = "contact details, links or birth dates"
    FREE_TEXT = "free text"


MISSING = re.compile(r"\W*|n/?a|nan|none|null|missing|unknown", re.IGNORECASE)
SCORE = re.compile(r"[<>~+−-]?(?:\d{1,4}|\d*[.,]\d+(?:e[+-]?\d+)?) ?%?", re.IGNORECASE)
DATE = re.compile(
    r"(?:\d{1,4}[-/.年] ?\d{1,2}[-/.月] ?\d{1,4}日?|(?:19|20)\d\d[01]\d[0-3]\d"
    r"|(?:\w+,? )?\d{1,2}\w{0,2}\.?[ -](?:de )?[^\W\d]{3,10}\.?,?[ -](?:de )?\d{2,4}"
    r"|(?:\w+,? )?[^\W\d]{3,10}\.? \d{1,2}\w{0,2},? \d{4})(?:,?[ T]\d\d?:\d\d.{0,16})?"
)
CONTACT = re.compile(
    r"\w@\w|^@\w{3}|://|\bwww\."
    r"|(?:\+|\(|\b)\d{1,4}\)?(?:[ ./-]\(?\d{2,8}\)?){2,}|\b0\d{2,4}[ /-]\d{5,}|\+\d{8}"  # a phone
    r"|\b[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}\b|\b[a-z]\d[a-z] ?\d[a-z]\d\b"  # a postcode
    r"|\d \w+ (?:\w+ )?(?:street|st|road|rd|avenue|ave|lane|drive|close|way|court)\b"
    r"|(?:stra(?:ss|ß)e|str\.|straat|weg) \d|\b(?:rue|calle|rua|avenida|via) \D+\d",
    re.IGNORECASE,
)
FILE = re.compile(r"\w\.(?:txt|docx?|pdf|vtt|srt|csv|xlsx|json|wav|mp[34]|m4a|mov)$", re.IGNORECASE)
LONG_NUMBER = re.compile(r"\d{5}|\d{3}-\d{3}")
# These are a study's own codes, such as `17`, `T03`, `B` and `Client 4`, and answers.
STUDY_CODE = re.compile(r"(?:[^\W\d_][ _-]?)?\d{1,4}(?:\.0)?|[^\W\d]|yes|no|true|false")
SPEECH = re.compile(r"[\"“”„«「]|\w[.?!] +\w+ \w+ \w|\b(?:I|my|me|she|he|her|his|said|says)\b \w")
PHRASE, SENTENCE = 4, 12  # words
STUDY_YEARS = 15  # dates that are further apart are taken for births


def contents(
    transcripts: Transcripts, language: Language, not_names: Iterable[str] = ()
) -> dict[str, Content]:
    """What each metadata column holds. One whose heading is in `not_names` is harmless."""
    metadata, allowed = transcripts.metadata, set(map(fold, not_names))
    speakers = speaker_words(transcripts.speaker_names, language) - allowed
    clients = clients_of(metadata)
    found = dict.fromkeys(metadata, Content.HARMLESS)
    for name, column in metadata.items():
        cells = column.reset_index(drop=True).astype(str)
        cells = cells[[not MISSING.fullmatch(cell) and fold(cell) not in allowed for cell in cells]]
        if len(cells) and fold(name) not in allowed:
            found[name] = _content(heading_words(name), cells, clients, speakers, language)
    return found


def people_in(transcripts: Transcripts, language: Language) -> set[str]:
    """The cells of the columns whose headings and values both say that they hold names."""
    return {
        cell
        for name, content in contents(transcripts, language).items()
        if content is Content.PEOPLE and names_one_of(heading_words(name), headings.PEOPLE)
        for cell in transcripts.metadata[name].unique()
    }


def clients_of(metadata: pd.DataFrame) -> np.ndarray:
    """Each session's client, numbered from 0. Where no column tells, each session has its own."""
    alone = np.arange(len(metadata))
    numberings = [alone]
    for name, column in metadata.items():
        if names_one_of(heading_words(name), headings.CLIENTS):
            known = pd.factorize(column.astype(str).map(fold).where(column != ""))[0]
            numberings.append(pd.factorize(np.where(known < 0, -1 - alone, known))[0])
    return min(numberings, key=lambda numbers: numbers.max(initial=0))


def _content(
    words: list[str], cells: pd.Series, clients: np.ndarray, speakers: set[str], language: Language
) -> Content:
    """`words` are the heading's, and `cells` the filled ones, indexed by session."""
    heading, values = " ".join(words), cells.unique().tolist()
    dates = [value for value in values if DATE.fullmatch(value)]
    numbers = [value for value in values if SCORE.fullmatch(value)]
    others = [value for value in values if not (DATE.fullmatch(value) or SCORE.fullmatch(value))]
    # Under `phone` or `record`, "yes" and a score such as 3 are no details of a person.
    is_measure = bool(headings.MEASURES.intersection(words))
    has_number = not is_measure and any(re.search(r"\d{3}", value) for value in values)

    if headings.BIRTH.search(heading) and (dates or has_number):
        return Content.DETAILS
    if headings.RECORD.search(heading) and has_number and not dates:
        return Content.RECORDS
    if _is_free_text(words, cells, others):
        return Content.FREE_TEXT
    if headings.CONTACT.search(heading) and (has_number or any(" " in value for value in others)):
        return Content.DETAILS
    is_person = names_one_of(words, headings.PEOPLE)
    if any(map(CONTACT.search, others)):
        return Content.RECORDS if is_person or "id" in words else Content.DETAILS
    # A spreadsheet may have saved a date as its number of days.
    if has_number and any(map(LONG_NUMBER.search, others)) and headings.DATES.isdisjoint(words):
        return Content.RECORDS
    if is_person and not all(_is_study_code(value, words) for value in values):
        return Content.PEOPLE
    if len(dates) > len(numbers) and _are_births(words, cells[cells.isin(dates)], clients):
        return Content.DETAILS
    return Content.PEOPLE if _are_people(words, others, speakers, language) else Content.HARMLESS


def _is_free_text(words: list[str], cells: pd.Series, texts: list[str]) -> bool:
    # Scripts without spaces have about two characters to a word.
    sizes = [len(text.split()) + len(SYLLABLE.findall(text)) / 2 for text in texts]
    if not texts or max(sizes) > SENTENCE or (words[-1:] and words[-1] in headings.FREE_TEXT):
        return bool(texts)
    if any(map(FILE.search, texts)) or any(map(SPEECH.search, texts)):
        return True
    is_category = headings.CATEGORIES.intersection(words) or names_one_of(words, headings.PEOPLE)
    return not is_category and 2 * len(texts) > len(cells) and sum(sizes) >= PHRASE * len(sizes)


def _is_study_code(value: str, words: list[str]) -> bool:
    """Whether a value is a code, perhaps after the heading's own words or a word for a role."""
    rest = [word for word in heading_words(value) if word not in {*words, *headings.PEOPLE}]
    code = " ".join([*rest, *re.findall(r"\d+(?:\.0$)?", value)])
    return not code or bool(STUDY_CODE.fullmatch(code))


def _are_births(words: list[str], dates: pd.Series, clients: np.ndarray) -> bool:
    """Sessions' dates lie close together, and differ among the sessions of one client."""
    if headings.SESSION_DATES.intersection(words) or set(words) <= headings.DATES:
        return False
    by_client = dates.groupby(clients[dates.index])
    years = dates.str.extract(r"((?:19|20)\d\d)")[0].astype(float)
    never_moves = by_client.size().max() > 1 and by_client.nunique().max() == 1
    return never_moves or years.max() - years.min() > STUDY_YEARS


def _are_people(words: list[str], texts: list[str], speakers: set[str], language: Language) -> bool:
    """Whether any value is surely a person or, under a heading that says nothing, most may be."""
    is_category = bool(headings.CATEGORIES.intersection(words))
    given = given_names(language.code) | given_names("en")

    def is_unusual(word: str) -> bool:
        return not (language.is_ordinary(word) or ENGLISH.is_ordinary(word))

    def is_surely_person(text: str) -> bool:
        parts = name_parts(text, language)
        names = {
            part for part in parts - TITLES - _places_and_months() if may_be_name(part, language)
        }
        has_title = any(word in TITLES for word in written_words(text)[:-1])
        is_name = any(map(is_unusual, names & all_names()))
        full_name = len(names) > 1 and names & given and is_name
        # One remark such as "ring Ferdinand" is enough, where no heading makes it a category.
        remark = not is_category and len(parts) > 1 and is_name
        return bool((has_title and names) or full_name or remark or (names & speakers))

    def may_be_person(text: str) -> bool:
        # Short runs of capitals are abbreviations, such as CBT and MS.
        parts = name_parts(re.sub(r"\b[A-Z]{2,4}\b", " ", text), ENGLISH) - _places_and_months()
        names = parts - language.never_names
        return any(part in given or (len(part.encode()) > 2 and is_unusual(part)) for part in names)

    return any(map(is_surely_person, texts)) or (
        not is_category and 2 * sum(map(may_be_person, texts)) > len(texts)
    )


@cache
def _places_and_months() -> frozenset[str]:
    from faker.providers.address.en_US import Provider  # slow to import

    months = "april may june august jan feb mar apr jun jul aug sep sept oct nov dec".split()
    places = (name.lower() for name in (*Provider.states, *Provider.countries))
    return frozenset({*months, *places})
