"""Small model-written studies in plain English, in which few words occur twice."""

import numpy as np
import pandas as pd

import tdt_torch as tdt

WORDS = {
    "Drinking": "beer wine vodka whiskey drunk hangover pub bottle liquor sober booze cocktail "
    "pint brewery rum gin champagne bartender alcohol drinks",
    "Sleep": "insomnia bed pillow awake nap dream nightmare tired asleep bedtime snoring mattress "
    "sleepy night sleeping blanket drowsy slept bedroom waking",
    "Work": "boss office salary colleague deadline promotion manager job career employer meeting "
    "overtime workplace hiring employee wage staff contract coworker profession",
    "Parents": "mother father sister brother parents grandmother uncle aunt family cousin siblings "
    "childhood grandfather relatives daughter son nephew niece mom dad",
}
WORDS = {theme: words.split() for theme, words in WORDS.items()}
EVERYDAY = "week morning problem place idea people question minute reason change".split()
QUICK = ["coherence.measures=[c_umass]", "model.sweeps=10"]


def english(seed=0, sessions=8, together=None, stretch=8):
    """Each session has two themes, or those of `together`, for a stretch of turns each."""
    random, rows = np.random.default_rng(seed), []
    for session in range(sessions):
        themes = random.permutation(together or random.choice(list(WORDS), 2, replace=False))
        for turn, theme in enumerate(np.repeat(themes, stretch)):
            words = [*random.choice(WORDS[theme], 2), *random.choice(EVERYDAY, 2)]
            text = "It was the {} and the {}, and then the {} of the {}.".format(*words)
            role = ("patient", "counselor")[turn % 2]
            rows.append((session, role, text, "; ".join(sorted(themes)), theme))
    return pd.DataFrame(rows, columns=["session", "speaker", "text", "labels", "gold"])


def analysed(turns, *overrides):
    transcripts = tdt.read_transcripts(turns)
    model = tdt.train(transcripts, tdt.load_settings(*QUICK, *overrides))
    return model, tdt.analyse(model, transcripts, resample=False)


def sample():
    from tdt_torch.transcripts.study import SAMPLE

    return pd.read_csv(SAMPLE, keep_default_na=False)
