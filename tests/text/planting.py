"""The sample sessions, with made-up names and identifiers said often in one or two of them."""

import random
import re

import pandas as pd
from faker import Faker

from tests.commands.test_runs import SAMPLE

LOCALES = "en_US en_IN de_DE es_MX fr_FR pl_PL tr_TR yo_NG sw fi_FI it_IT ga_IE".split()
# The first row is in lists of names. The second is in none, and only the talk can give it away.
ORDINARY = """
    Hope Rose Hunter Grace Faith Mason Baker Carpenter Daisy Ivy Pearl Ruby Amber Holly Violet
    Acorn Biscuit Pebble Clementine Falcon Tempest Thistle Cinnamon Saffron Comet Marigold Pumpkin
"""
SENTENCES = (
    "{} rang again.",
    "I told {} about it.",
    "Then I saw {}'s face.",
    "It was {}, I think.",
    "I'm worried about {}.",
)
CAPITALS = {
    "normal": str,
    "lower": str.lower,
    "upper": str.upper,
    "only I": lambda text: re.sub(r"\bi\b", "I", text.lower()),
    "only sentences": lambda text: re.sub(
        r"(?:^|[.?!] )\w|\bi\b", lambda start: start[0].upper(), text.lower()
    ),
    "half of the words": lambda text: " ".join(
        word.lower() if (len(text) + at) % 2 else word for at, word in enumerate(text.split())
    ),
}


def planted(seed):
    """The table of turns, and the words of its 200 names and identifiers, in lower case."""
    table, dice = pd.read_csv(SAMPLE, keep_default_na=False), random.Random(seed)
    taken = set(re.findall(r"\w+", " ".join(table["text"]).lower()))
    fakers = [Faker(locale) for locale in LOCALES]
    for faker in fakers:
        faker.seed_instance(seed)

    def invented():
        return "".join(dice.choice("bdgklmnrtvz") + dice.choice("aeiou") for _ in range(4))

    def candidates():
        yield from ((name, [name]) for name in ORDINARY.split())
        for word in ("lantern", "walrus", "banjo", "kettledrum", "otter", "meteor"):
            host = invented()
            yield f"{word}.{dice.randrange(99)}@{host}.example", [word, host]
        for _ in range(12):
            letters, postcode = invented()[:5], f"{invented()[:2]}{dice.randrange(10, 99)}x"
            yield f"{letters.upper()}-{dice.randrange(10**6)}", [letters]
            yield f"{postcode.upper()} 4QT", [postcode]
        while True:
            faker = dice.choice(fakers)
            name = dice.choice([faker.first_name, faker.last_name, lambda: invented().title()])()
            if name.isalpha() and len(name) > 4 and name.upper().lower() == name.lower():
                yield name, [name]

    turns_of = list(table.groupby("session").groups.values())
    texts, secrets, number = table["text"].tolist(), set(), 0
    for written, parts in candidates():
        words = {part.lower() for part in parts}
        if not words & (taken | secrets):
            secrets, number = secrets | words, number + 1
            for turns in dice.sample(turns_of, dice.choice([1, 2])):
                for turn in dice.sample(list(turns), 10):
                    texts[turn] += " " + dice.choice(SENTENCES).format(written)
        if number == 200:
            break
    return table.assign(text=texts), secrets
