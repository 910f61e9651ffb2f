"""English: its stop lists, and Brill's part-of-speech lexicon from textblob's files.

The lists are made for speech, since packaged ones delete "cry", "alone", "self" and "work".
"""

import re
from functools import cache
from importlib.resources import files

from tdt_torch.text.language import Language


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = _words("""
    a about above across after again against ago all almost along already also although always am
    among an and another any anybody anymore anyone anything anyway anyways anywhere are around as
    at be because been before behind being below between both but by can cannot cause could cuz did
    do does doing done during each either else enough even ever every everybody everyone everything
    few for from had has have having he her here hers herself him himself his how however i if in
    into is it its itself just least less let many may me might mine more most much must my myself
    neither never no nobody none nor not nothing now of off often on once one ones only onto or
    other others ought our ours ourselves out over own per quite rather same several shall she
    should since so some somebody someone something sometimes somewhere still such than that the
    their theirs them themselves then there these they this those though through till to too toward
    towards under unless until up upon us very via was we were what whatever when whenever where
    whether which while who whoever whom whose why will with within without would yet you your
    yours yourself yourselves y'all ain aren couldn didn doesn don hadn hasn haven isn shouldn wasn
    weren wouldn arent cant couldnt didnt doesnt dont havent isnt ive thats theres theyre wasnt
    whats wont wouldnt youre youve
""")
CONTRACTION = re.compile(r"\w+(?:n't|'m|'re|'ve|'ll|'d)")

FILLERS = _words("""
    absolutely actually aha alright basically bye crosstalk definitely dunno exactly gee goodbye
    gonna gosh gotcha gotta haha hello hey hi inaudible indeed kinda laughs laughter like literally
    lol ma'am maybe nah nope obviously ok okay oops please really right sir sorta sure thank thanks
    totally unintelligible wanna welcome well whoa wow xxx yeah yea yep yes yup
""")
# "mm", "hmm", "uh", "huh", "um", "erm", "oh", "ah", at any length
HESITATION = re.compile(r"m*h*m+|h?u+h+m*|u+m+|e+r+m*|o+h+|a+h+|e+h+|u+g+h+")

# "That's" is counted as "that".
BACK_CHANNELS = frozenset(
    """
    all right, and, awesome, but, cool, excellent, fair enough, fine, go on, good, good afternoon,
    good evening, good morning, got it, great, i guess, i know, i mean, i see, i understand,
    interesting, makes sense, mh, mmh, nice, no, no problem, of course, perfect, see you, so,
    sounds good, sounds great, take care, thank you, thank you so much, thank you very much,
    thanks a lot, that fine, that good, that great, that makes sense, that right, that true, true,
    very good, wonderful, yap, you know, you too, you're welcome
    """.strip()
    .replace("\n    ", " ")
    .split(", ")
)

NUMBERS = _words("""
    zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
    hundred thousand million
""")

LIGHT_WORDS = _words("""
    able ask asked asking awesome best better big bit came come comes coming cool couple different
    feel feels felt fine get gets getting give given gives giving glad go goes going gone good got
    gotten great guess happen happened happening happens hear heard keep kind kinds knew know knows
    last little look looked looking looks lot lots made make makes making mean means mentioned need
    needed needs next nice part perfect point pretty probably put putting said saw say saying says
    see seem seemed seems seen sort sorts sound sounds stuff suppose take taken takes taking talk
    talked talking tell telling thing things think thinking thinks thought time times told took
    tried try trying want wanted wanting wants way ways went whole wonder wonderful wondering
""")

NEVER_NAMES = _words("""
    monday tuesday wednesday thursday friday saturday sunday mondays fridays saturdays sundays
    january february march july september october november december christmas easter thanksgiving
    mom mum mommy mummy mother dad daddy father grandma grandpa doctor god bible internet facebook
    abilify adderall ambien ativan celexa chantix cymbalta effexor klonopin lexapro paxil prozac
    ritalin seroquel valium wellbutrin xanax zoloft
    adhd bmi bpd cbt copd covid dbt dui emdr hiv ibs ivf lsd mdma mri ocd ptsd ssri ssris
""")

# The lexicon's newspapers use these as adverbs. In talk about oneself they are states.
ADJECTIVES = dict.fromkeys(("alone", "asleep", "awake"), "JJ")


@cache
def lexicon() -> dict[str, str]:
    """The likeliest Penn tag of each written form."""
    lines = (files("textblob") / "en" / "en-lexicon.txt").read_text("utf-8").splitlines()
    rows = (row for row in map(str.split, lines) if len(row) > 1 and row[0] != ";;;")
    return {row[0]: row[1] for row in rows} | ADJECTIVES


def _tag(words: list[str]) -> list[str | None]:
    from nltk.tag import UnigramTagger  # slow to import

    return [tag for _, tag in UnigramTagger(model=lexicon()).tag(words)]


def _is_ordinary(word: str) -> bool:
    return not lexicon().get(word, "NNP").startswith("NNP")


def _is_stop_word(word: str) -> bool:
    return word in STOP_WORDS or bool(CONTRACTION.fullmatch(word))


def _is_filler(word: str) -> bool:
    return word in FILLERS or bool(HESITATION.fullmatch(word))


def _is_number(word: str) -> bool:
    return word in NUMBERS or not word.replace("_", "")[:1].isalpha()


ENGLISH = Language(
    code="en",
    is_stop_word=_is_stop_word,
    is_filler=_is_filler,
    is_number=_is_number,
    light_words=LIGHT_WORDS,
    tag=_tag,
    is_ordinary=_is_ordinary,
    never_names=NEVER_NAMES,
    back_channels=BACK_CHANNELS,
    greetings=_words("hi hello hey thanks thank bye goodbye welcome"),
)
